"""Annotation formats, each read into one sample type."""
