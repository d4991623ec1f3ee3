"""Run as a script, by a Python that may have only OpenCV and NumPy.

save FILE SETTINGS    save a detector: "people", "daimler", or a constructor's arguments
scan FILE IMAGE OUT   load it, and write each window's corner, score and descriptor
"""

import json
import sys

import cv2
import numpy as np


def save(path, settings):
    if settings == "people":
        hog, weights = cv2.HOGDescriptor(), cv2.HOGDescriptor.getDefaultPeopleDetector()
    elif settings == "daimler":
        hog = cv2.HOGDescriptor((48, 96), (16, 16), (8, 8), (8, 8), 9)
        weights = cv2.HOGDescriptor.getDaimlerPeopleDetector()
    else:
        hog = cv2.HOGDescriptor(*json.loads(settings))
        weights = np.random.default_rng(0).normal(0, 0.1, hog.getDescriptorSize())  # no bias
    hog.setSVMDetector(weights)
    hog.save(path)


def scan(path, image, out):
    hog, pixels = cv2.HOGDescriptor(), np.load(image)
    assert hog.load(path)
    # Off the edges, where OpenCV mirrors the image and we repeat its last pixel.
    spans = zip(pixels.shape[1::-1], hog.winSize, strict=True)
    across, down = (range(1, size - window - 4, 23) for size, window in spans)
    corners = [(x, y) for x in across for y in down]
    found, scores = hog.detect(pixels, -1e9, (1, 1), (0, 0), corners)
    vectors = hog.compute(pixels, (1, 1), (0, 0), corners).reshape(len(corners), -1)
    np.savez(out, corners=found, scores=np.ravel(scores), vectors=vectors)


if __name__ == "__main__":
    {"save": save, "scan": scan}[sys.argv[1]](*sys.argv[2:])
