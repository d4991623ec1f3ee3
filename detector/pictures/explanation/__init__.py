"""Why a window scored as it did, and why an object was missed.

`scan` keeps what detection throws away, and takes a score apart. `explanation` finds the step that
lost an object, and puts all that in words. `figure` draws it.
"""
