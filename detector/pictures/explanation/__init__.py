"""Why a window scored as it did, and why an object was missed.

`scan` keeps what detection throws away. From it, `evidence` takes a score apart, and `misses`
finds the step that lost an object. `explanation` puts those in words, and `figure` draws them.
"""
