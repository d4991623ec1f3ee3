"""Sampling, the bounded pool, mining and the rounds."""
