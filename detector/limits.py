"""Sizes beyond which input is refused, before memory is spent on it."""

MAX_PIXELS = 200_000_000
"""Per image, also after the upsampling that a small `min_height` implies."""
MAX_MODEL_BYTES = 256 * 2**20
"""A model's arrays once unpacked."""
MAX_WINDOW_SIDE = 512
"""A model's window, in pixels."""
