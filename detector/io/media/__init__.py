"""Pictures from anywhere. `inputs` tells what each input is, and each gives `frames`.

Images        images (files and arrays)
Video files   video (one file), recordings (many files, a folder of frames, samples), video_writer
Live cameras  live (staying connected), connections (one connection), http_cameras, network,
              keeping_up (when decoding is too slow)
All video     decoding, gaps (time that is not observed)
"""
