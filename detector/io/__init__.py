"""Images, video, model files and result writers."""
