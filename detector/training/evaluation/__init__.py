"""Matching detections to labels, and the metrics."""
