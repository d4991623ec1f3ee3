"""The same calls to either library's `HOGDescriptor`. As a script: IMAGE FOLDER, with OpenCV's."""

import sys
from pathlib import Path

import numpy as np

SMALL = (24, 36), (12, 12), (6, 6), (6, 6), 9
PLACES = [(3, 5), (40, 17), (-1, 0), (1000, 0)]
SETTINGS = (
    "winSize blockSize blockStride cellSize nbins derivAperture winSigma histogramNormType "
    "L2HysThreshold gammaCorrection nlevels signedGradient"
)


def results(library, image, folder):
    """The folder holds `ours.json.gz`, saved by pedhog, and gets `theirs.xml` from OpenCV."""
    plain, small = library.HOGDescriptor(), library.HOGDescriptor(*SMALL)
    found = {
        "settings": repr([getattr(h, name) for h in (plain, small) for name in SETTINGS.split()]),
        "size": [plain.getDescriptorSize(), small.getDescriptorSize()],
        "no detector": repr(
            [plain.detectMultiScale(image), plain.detect(image), plain.svmDetector]
        ),
        "crop": plain.compute(image[:128, :64]),
        "grey": plain.compute(image[:128, :64, 1].copy()),
        "grid": plain.compute(image),
        "padded": plain.compute(image[:128, :64], (4, 4), (5, 3)),
        "odd stride": small.compute(image, winStride=(17, 8), padding=(4, 4)),
        "places": plain.compute(image, (8, 8), (0, 0), PLACES),
    }
    small.setSVMDetector(np.random.default_rng(0).normal(0, 0.1, small.getDescriptorSize() + 1))
    found["corners"], found["scores"] = small.detect(image, -99, (4, 8), (3, 3))
    found["at places"], _ = small.detect(image, hitThreshold=-99, searchLocations=PLACES)
    found["nothing"] = repr([small.detect(image, 99), small.detectMultiScale(image, 99)])
    ours = library.__name__ == "detector"
    small.save(str(folder / ("ours.json.gz" if ours else "theirs.xml")), "named")
    assert plain.load(str(folder / "ours.json.gz"), "named")
    found["loaded"] = plain.svmDetector

    people = library.HOGDescriptor()
    found["people"] = vector = library.HOGDescriptor_getDefaultPeopleDetector()
    people.setSVMDetector(vector)
    found["rects"], found["weights"] = people.detectMultiScale(image, 0, (4, 4), (8, 8), 1.05)
    return {name: np.asarray(value) for name, value in found.items()}


if __name__ == "__main__":
    import cv2

    image, folder = np.load(sys.argv[1]), Path(sys.argv[2])
    np.savez(folder / "theirs.npz", **results(cv2, image, folder))
