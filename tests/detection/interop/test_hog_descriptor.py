import subprocess

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import detector
from detector import Detector, HOGDescriptor, PedhogError
from detector.base.boxes import centres, ious
from detector.io.media.images import read_image
from tests.detection.interop import calls
from tests.detection.model.test_opencv_agreement import PYTHON
from tests.io.media.videos import PHOTO

PHOTO_BGR = read_image(PHOTO)[..., ::-1]
IMAGE = PHOTO_BGR[340:560, 300:440].copy()  # one person


def people():
    hog = HOGDescriptor()
    hog.setSVMDetector(HOGDescriptor.getDefaultPeopleDetector())
    return hog


def corners(rects):
    return np.hstack([rects[:, :2], rects[:, :2] + rects[:, 2:]])


def test_umats_small_methods_and_constants_are_opencvs():
    hog, image = people(), cv2.UMat(IMAGE)
    assert_array_equal(hog.compute(image), hog.compute(IMAGE))
    assert_array_equal(hog.detect(image, -9)[1], hog.detect(IMAGE, -9)[1])
    assert len(hog.detectMultiScale(image)[0]) == len(hog.detectMultiScale(IMAGE)[0]) > 0
    assert (hog.getWinSigma(), hog.checkDetectorSize()) == (4, True)
    assert HOGDescriptor((32, 32), (8, 8), (4, 4), (4, 4), 9).getWinSigma() == 2
    assert (HOGDescriptor.L2Hys, HOGDescriptor.DEFAULT_NLEVELS) == (0, 64)


@pytest.mark.skipif(not PYTHON, reason="set PEDHOG_OPENCV_PYTHON to run this")
def test_the_same_calls_give_what_opencv_gives(tmp_path):
    ours = calls.results(detector, IMAGE, tmp_path)
    np.save(tmp_path / "image.npy", IMAGE)
    subprocess.run([PYTHON, "-I", calls.__file__, tmp_path / "image.npy", tmp_path], check=True)
    theirs = np.load(tmp_path / "theirs.npz")
    for name, value in ours.items():
        assert (value.dtype, value.shape) == (theirs[name].dtype, theirs[name].shape), name
        if value.dtype.kind != "f" and name != "rects":
            assert_array_equal(value, theirs[name], name)
        elif name not in ("people", "rects", "weights"):  # those come from another model
            assert_allclose(value, theirs[name], atol=0.005, err_msg=name)
    assert ious(corners(ours["rects"]), corners(theirs["rects"])).max() > 0.6
    assert_array_equal(HOGDescriptor(tmp_path / "theirs.xml").svmDetector, ours["loaded"])


def test_the_default_detector_runs_pedestrian_also_after_saving(tmp_path):
    people().save(tmp_path / "people.yml")
    found = Detector(threshold=0.2, min_height=96).detect(PHOTO)
    for hog in people(), HOGDescriptor(filename=str(tmp_path / "people.yml")):
        rects, weights = hog.detectMultiScale(PHOTO_BGR, hitThreshold=0.2, finalThreshold=2)
        assert_allclose(weights, found.scores)
        windows = corners(rects)
        assert windows.min() >= 0 and (windows[:, 2:] <= PHOTO_BGR.shape[1::-1]).all()
        whole = np.abs(rects[:, 3] - 2 * rects[:, 2]) <= 2
        assert whole.any()
        assert_allclose(centres(windows)[whole], centres(found.boxes)[whole], atol=1)
        assert_allclose(0.75 * rects[whole, 3], np.diff(found.boxes[whole, 1::2])[:, 0], atol=1)


def test_other_weights_are_run_as_they_are():
    hog, vector = HOGDescriptor(), HOGDescriptor.getDefaultPeopleDetector()
    vector[-1] += 0.5
    hog.setSVMDetector(vector[:, None])
    expected = (
        Detector("dalal-triggs", threshold=-0.5, min_height=96).detect(IMAGE, "bgr").scores + 0.5
    )
    assert len(expected)
    assert_allclose(hog.detectMultiScale(IMAGE)[1], expected, atol=1e-4)
    rects, _ = hog.detectMultiScale(IMAGE, -1, scale=1)
    assert rects[:, 3].max() <= 128 * 1.05


def test_detect_scores_what_compute_describes():
    hog, steps = people(), ((12, 20), (8, 8))
    places, scores = hog.detect(IMAGE, -np.inf, *steps)
    vectors = hog.compute(IMAGE, *steps).reshape(len(places), -1)
    assert_allclose(scores, vectors @ hog.svmDetector[:-1] + hog.svmDetector[-1], atol=1e-4)
    assert_array_equal(hog.compute(IMAGE, *steps, places[::-7]), vectors[::-7].ravel())


def test_nothing_found_is_two_empty_tuples():
    for image in IMAGE * 0, IMAGE[:20, :20]:
        assert people().detectMultiScale(image) == people().detect(image) == ((), ())


def test_keywords_and_a_file_without_a_detector(tmp_path):
    names = calls.SETTINGS.split()
    for prefix in "", "_":
        hog = HOGDescriptor(**{prefix + n: v for n, v in zip(names, calls.SMALL, strict=False)})
        hog.save(tmp_path / "bare.xml")
        again = people()
        assert again.load(tmp_path / "bare.xml")
        assert (again.winSize, again.gammaCorrection, again.svmDetector) == ((24, 36), False, ())
    with pytest.raises(PedhogError, match="no object called 'other'"):
        again.load(tmp_path / "bare.xml", "other")
    with pytest.raises(AttributeError, match="read-only"):
        again.winSize = (64, 64)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HOGDescriptor(*calls.SMALL[:4], 12), "nbins is 12, but"),
        (lambda: HOGDescriptor(*calls.SMALL, _signedGradient=True), "signedGradient is 1"),
        (lambda: HOGDescriptor((64, 64), (32, 32), (8, 8), (8, 8), 9), "blockSize is 32 32"),
        (lambda: HOGDescriptor((64, 64)), "cellSize is missing"),
        (lambda: HOGDescriptor(*calls.SMALL, bins=9), "bins is unknown"),
        (lambda: HOGDescriptor("absent.yml"), "absent.yml: cannot read"),
        (lambda: people().setSVMDetector(np.ones(7)), "7 weights.* needs 3780"),
        (lambda: people().setSVMDetector("people"), "must be numbers"),
        (lambda: people().detectMultiScale(None), "check that it was read"),
        (lambda: people().detectMultiScale(IMAGE, (4, 4)), "hitThreshold must be a number"),
        (lambda: people().detect(IMAGE, winStride=8), "winStride must be a pair"),
        (lambda: people().compute(IMAGE[:100]), "smaller than the 64×128 window"),
        (lambda: people().compute(IMAGE, padding=(10**6, 10**6)), "over the limit"),
        (lambda: people().compute(PHOTO_BGR, (1, 1)), "larger winStride"),
        (lambda: people().save(7), "filename must be"),
    ],
)
def test_a_wrong_call_names_its_cause(call, message):
    with pytest.raises(PedhogError, match=message):
        call()
