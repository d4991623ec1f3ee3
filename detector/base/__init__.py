"""What every other part needs.

errors             those whose message is meant for the user
options, defaults  how an option is declared and checked, and the names and limits that parts share
wording, hiding    how counts and times are spelled, and secrets kept out of every message
boxes              arithmetic on boxes, and what a detector found
shapes             lines and polygons in a picture
files              text documents, folders, and writing a file whole or not at all
runtime            compiling kernels, vectors, threads and the cluster
"""
