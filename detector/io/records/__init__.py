"""The record of a picture: its formats, reading it back, and resuming."""
