"""Pictures from anywhere. `inputs` tells what each input is, and `urls` hides its secrets.

Any source    pictures, frames, sample
Images        images (files), arrays
Video files   video (one file), recordings (many files, or a folder of frames), video_writer
Live cameras  live (staying connected), connections (one connection), http_cameras, network,
              keeping_up (when decoding is too slow)
All video     decoding, gaps (time that is not observed)
"""
