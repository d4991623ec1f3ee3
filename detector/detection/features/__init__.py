"""Image to grid of cells; a file per family of channels."""
