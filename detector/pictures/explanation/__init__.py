"""Why a window scored as it did, and why an object was missed.

`scan` keeps what detection throws away, and takes a score apart. In it, `misses` finds the step
that lost an object. `explanation` puts those in words, and `figure` draws them.
"""
