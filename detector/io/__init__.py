"""What comes in and what goes out.

media     images, video and live cameras
labels    labelled sets, in each format
records   the record of each picture, written and read back
pipeline  the one loop over sources
"""
