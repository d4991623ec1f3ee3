"""Other detectors, set up to look for people from 96 px up, on one thread."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from detector import Detections
from detector.base.boxes import around
from detector.detection.scanning.candidates import suppressors

_PADDING = 64
_PERSON = np.array([0.41, 1]) * 96 / 128  # its size, over the window's height


@cache
def _hog() -> Any:
    if not hasattr(cv2, "HOGDescriptor"):
        raise SystemExit('this needs OpenCV 4: pip install "opencv-python-headless==4.*"')
    cv2.setNumThreads(1)
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor.getDefaultPeopleDetector())
    return hog


def opencv_baseline(frame: np.ndarray) -> object:
    """The call that every speed is compared with."""
    return _hog().detectMultiScale(frame, winStride=(8, 8), scale=1.05)


def opencv_at_its_best(image: np.ndarray) -> Detections:
    """Raw windows on a padded image, shrunk to the person, with score-ordered suppression."""
    padded = np.pad(image[..., ::-1], [(_PADDING, _PADDING)] * 2 + [(0, 0)], mode="edge")
    windows, scores = _hog().detectMultiScale(
        padded, hitThreshold=-1, winStride=(8, 8), scale=1.05, groupThreshold=0
    )
    windows, scores = np.reshape(windows, (-1, 4)).astype(float), np.ravel(scores)
    boxes = around(windows[:, :2] + windows[:, 2:] / 2 - _PADDING, windows[:, 3:] * _PERSON)
    found = Detections(boxes, scores)[np.argsort(-scores, kind="stable")]
    return found[suppressors(found.boxes, max_cover=0.6) == np.arange(len(found))]
