"""What users of other libraries gain by changing a line. One thread; times are CPU time.

python benchmarks/interop.py DATA [--opencv4 PYTHON] [--only PART...]
"""

import json
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import skimage.feature
from common import SETS, curve, low_detect, parser, table, validation_set
from sklearn.datasets import load_digits
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import detector
from detector.base.boxes import around, centres, sizes
from detector.base.files.folders import find_images
from detector.io.media.images import read_image
from detector.training.evaluation.matching import match
from svmcore import KernelSVM, LinearSVM

# As the tutorials have it: a frame at most 400 px wide, and a suppression step of their own that
# takes the lowest box first. It prints each photo's seconds, and its windows with their scores.
TUTORIAL = """
import json, sys, time
import cv2
import numpy as np
from {library} import HOGDescriptor

def suppress(boxes, overlap=0.65):
    waiting, picked = np.argsort(-boxes[:, 3]), []
    while len(waiting):
        picked.append(waiting[0])
        first, rest = boxes[waiting[0]], boxes[waiting[1:]]
        shared = np.minimum(first[2:], rest[:, 2:]) - np.maximum(first[:2], rest[:, :2])
        covered = shared.clip(0).prod(axis=1) / (rest[:, 2:] - rest[:, :2]).prod(axis=1)
        waiting = waiting[1:][covered <= overlap]
    return picked

cv2.setNumThreads(1)
hog = HOGDescriptor()
hog.setSVMDetector(HOGDescriptor.getDefaultPeopleDetector())
for path in sys.argv[1:]:
    image = cv2.imread(path)
    start, zoom = time.process_time(), min(400 / image.shape[1], 1)
    image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    rects, weights = hog.detectMultiScale(image, winStride=(4, 4), padding=(8, 8), scale=1.05)
    boxes = np.array([[x, y, x + w, y + h] for x, y, w, h in rects]).reshape(-1, 4)
    rows = [[*(boxes[i] / zoom), weights[i]] for i in suppress(boxes)]
    print(json.dumps([time.process_time() - start, rows]))
"""
_PERSON = np.array([0.41, 1]) * 96 / 128  # its size, over the window's height

skimage_hog = partial(skimage.feature.hog, cells_per_block=(2, 2), channel_axis=-1)


def tutorial(data: Path, python: str, library: str) -> tuple[float, float]:
    """The median milliseconds for a photo of Penn-Fudan, and the miss rate in percent."""
    labels, _ = validation_set(data, "Penn-Fudan")
    command = [python, "-c", TUTORIAL.format(library=library), *(str(i.path) for i in labels)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    seconds, results = zip(*map(json.loads, lines), strict=True)
    found = []
    for rows in (np.reshape(result, (-1, 5)) for result in results):
        boxes = around(centres(rows[:, :4]), sizes(rows[:, :4])[:, 1:] * _PERSON)
        found.append(detector.Detections(boxes, rows[:, 4])[np.argsort(-rows[:, 4])])
    scored = match(found, labels, aspect=0.41, ignore_below=96)
    return 1e3 * float(np.median(seconds)), 100 * scored.log_average_miss_rate


def cpu_ms(run: Callable[..., Any], *arguments: Any, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        run(*arguments)
        times.append(time.process_time() - start)
    return 1e3 * min(times)


def inria_people(data: Path, step: int = 1) -> np.ndarray:
    paths = list(find_images(data / "inria/pos"))[::step]
    return np.array([read_image(path)[16:144, 16:80] for path in paths])


def compare_tutorials(data: Path, opencv4: str) -> None:
    theirs, ours = tutorial(data, opencv4, "cv2"), tutorial(data, sys.executable, "detector")
    ratios = "Ratio", theirs[0] / ours[0], f"{ours[1] / theirs[1]:.2f}"
    rows = [("OpenCV 4", *theirs), ("pedhog", *ours), ratios]
    table(["Tutorial script on Penn-Fudan", "ms a photo", "Miss rate"], rows)


def compare_descriptors(data: Path, _: str) -> None:
    colour, rows = inria_people(data, 12), []
    for name, crops, axis in ("Colour", colour, -1), ("Grey", colour[..., 1].copy(), None):
        theirs = cpu_ms(list_of, partial(skimage_hog, channel_axis=axis), crops)
        ours = cpu_ms(list_of, detector.hog, crops)
        rows.append((name, 1e3 * theirs / len(crops), 1e3 * ours / len(crops), theirs / ours))
    table(["64×128 crops, a call each", "scikit-image, µs", "detector.hog, µs", "Ratio"], rows)


def list_of(describe: Callable[[np.ndarray], np.ndarray], crops: Any) -> list[np.ndarray]:
    return [describe(crop) for crop in crops]


def compare_weights(data: Path, _: str) -> None:
    """The manual's recipe, which has no hard negatives."""
    people = inria_people(data)
    crops, rng, rows = list(people), np.random.default_rng(0), []
    for photo in map(read_image, find_images(data / "inria/neg")):
        for y, x in rng.integers(np.subtract(photo.shape[:2], (128, 64)), size=(10, 2)):
            crops.append(photo[y : y + 128, x : x + 64].copy())
    is_person = np.arange(len(crops)) < len(people)
    for order, describe in ("hog", detector.hog), ("skimage", skimage_hog):
        svm = LinearSVM(C=0.01).fit(np.array(list_of(describe, crops), np.float32), is_person)
        model = detector.Model.from_weights(svm.coef_, svm.intercept_, order=order)
        detect = low_detect(model, "fast")
        rows.append((order, *(100 * curve(detect, data, name).average_precision for name in SETS)))
    table(["Average precision of weights from INRIA's crops", *SETS], rows)


def compare_small_problems(*_: object) -> None:
    digits = load_digits(return_X_y=True)
    theirs, ours = (
        cpu_ms(OneVsOneClassifier(svm).fit, *digits) for svm in (SVC(kernel="linear"), LinearSVM())
    )
    head = ["One against one", "SVC, ms", "LinearSVM, ms", "Ratio"]
    table(head, [("Unscaled digits", theirs, ours, ours / theirs)])

    rng, rows = np.random.default_rng(0), []
    X = rng.normal(size=(400, 10))
    y = X[:, 0] + rng.normal(size=400) > 0
    for svm, scale in (LinearSVM(), 1e8), (KernelSVM(kernel="linear"), 1e3):
        with warnings.catch_warnings(action="ignore"):
            taken = cpu_ms(svm.fit, scale * X, y, repeats=2)
        rows.append((f"{type(svm).__name__}, × {scale:g}", taken, svm.certificate_.stopped))
    table(["400×10 values", "ms to give up", "Reason"], rows)


PARTS = {
    "tutorial": compare_tutorials,
    "hog": compare_descriptors,
    "weights": compare_weights,
    "svm": compare_small_problems,
}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--opencv4", default=sys.executable, help="a Python that has OpenCV 4")
    options.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    given = options.parse_args()
    with threadpool_limits(1):
        for part in given.only:
            PARTS[part](given.data, given.opencv4)
