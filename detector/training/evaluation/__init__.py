"""How good a detector is. `run` is `pedhog evaluate`, and takes one of two tests.

per_image   on labelled images: `matching` gives a `curve`, for a model or for `saved` detections
per_window  on crops, whose `margins` it estimates, and on photos without the object

`figures` draws their curves, and `seen` notices images that the model was trained on.
"""
