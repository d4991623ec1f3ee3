"""Overlays, weight maps, curves and the report."""
