"""What every other part needs.

errors, options    messages for the user, and how an option is declared and checked
wording, hiding    how counts and times are spelled, and secrets kept out of every message
boxes, detections  arithmetic on boxes, and what a detector found
shapes             lines and polygons in a picture
files              text documents, folders, and writing a file whole or not at all
runtime            compiling kernels, vectors, threads and the cluster
"""
