"""Images, video and live sources in; images and video out."""
