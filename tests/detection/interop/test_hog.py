"""`detector.hog`, and the way back from its vectors and those of others to a model."""

import numpy as np
import pytest
import skimage.feature
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from detector import Detector, HOGDescriptor, Model, PedhogError, hog, load_model, plot_weights
from detector.base.boxes import ious
from detector.detection.features.extractor import Extractor
from detector.io.media.images import read_image
from tests.io.media.videos import PHOTO

SCENE = read_image(PHOTO)[300:560, 250:450]
CROP = SCENE[88:216, 83:147]  # a person
DESCRIBE = {
    "hog": hog,
    "opencv": lambda crop: HOGDescriptor().compute(crop[..., ::-1]),
    "skimage": lambda crop: skimage.feature.hog(crop, cells_per_block=(2, 2), channel_axis=-1),
}


@pytest.mark.parametrize("features", ["dalal", "dalal-linear", "fhog"])
def test_it_is_the_extractors_grid_of_the_mirrored_image(features):
    planes = np.pad(CROP, [(1, 1), (1, 1), (0, 0)], "reflect").transpose(2, 0, 1)
    expected = Extractor((features,), 6)(planes[None].copy())[0]
    assert_array_equal(hog(CROP, features, cell=6, feature_vector=False), expected)
    assert_array_equal(hog(CROP, features, cell=6), expected.ravel())


def test_every_form_of_an_image_and_of_a_stack(tmp_path):
    Image.fromarray(CROP).save(tmp_path / "crop.png")
    forms = [CROP / 255, tmp_path / "crop.png", Image.fromarray(CROP).convert("RGBA")]
    assert_array_equal(hog(forms, "rich"), [hog(CROP, "rich")] * 3)
    assert_array_equal(hog(CROP[..., ::-1], "rich", channels="bgr"), hog(CROP, "rich"))
    stack = np.array([CROP, CROP[::-1]])
    assert_array_equal(hog(stack), [hog(CROP), hog(CROP[::-1])])
    assert_array_equal(hog(stack[..., 1]), hog(stack[..., [1, 1, 1]]))


@pytest.mark.parametrize("features", ["dalal", "fhog"])
def test_glyphs_run_along_the_edges(features):
    stripes = np.tile(np.arange(32) // 4 % 2 * 200, (32, 1)).astype(np.uint8)
    _, pictures = hog([stripes, stripes.T], features, visualize=True)
    across, down = (np.abs(np.diff(pictures, axis=axis)).sum((1, 2)) for axis in (2, 1))
    assert across[0] > 2 * down[0] and down[1] > 2 * across[1]


@pytest.mark.parametrize("order", DESCRIBE)
def test_a_template_in_each_order_finds_its_crop(tmp_path, order):
    vector = DESCRIBE[order](CROP)
    weights = (vector - vector.mean()) / vector.var() / len(vector)  # scores its own crop 1
    Model.from_weights(weights[None], [-0.4], (64, 128), order).save(tmp_path / "m.npz")
    model = load_model(tmp_path / "m.npz")
    best = Detector(model).detect(SCENE).boxes[:1]
    assert ious(best, np.array([[95.3, 104, 134.7, 200]])) > 0.7
    assert np.corrcoef(model.stages[0].weights.ravel(), hog(CROP))[0, 1] > 0.7


def test_opencvs_vector_may_end_in_its_bias_and_the_model_draws():
    model = Model.from_weights(HOGDescriptor.getDefaultPeopleDetector(), order="opencv")
    (stage,), (bundled,) = model.stages, load_model("dalal-triggs").stages
    assert_array_equal(stage.weights, bundled.weights)
    assert_allclose(stage.bias, bundled.bias, rtol=1e-6)
    assert plot_weights(model).axes


def test_other_features_cells_and_objects():
    grid = hog(CROP[:50, :45], "rich", cell=4, feature_vector=False)
    options = {"features": "rich", "cell": 4, "object_size": (30, 40), "label": "sign"}
    model = Model.from_weights(grid, 0, (45, 50), **options)
    assert_array_equal(model.stages[0].weights, grid)
    assert (model.object_height, model.object_aspect, model.label) == (40, 0.75, "sign")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hog(CROP, "sift"), "unknown features"),
        (lambda: hog(CROP, cell=1), "cell must be from 2"),
        (lambda: hog(CROP, cell=(8, 8)), "whole number"),
        (lambda: hog(CROP * 1.0), "from 0 to 1"),
        (lambda: hog(CROP[:15]), "64×15 px"),
        (lambda: hog([CROP, CROP[1:]]), "image 1 is 64×127 px, but must be 64×128"),
        (lambda: hog([]), "no images"),
        (lambda: hog(None), "uint8"),
        (lambda: Model.from_weights(np.ones(6804), 0, order="skimage"), "cells_per_block"),
        (lambda: Model.from_weights(np.ones(3781)), "order='opencv'"),
        (lambda: Model.from_weights(np.ones(3780)), "bias must be one number"),
        (lambda: Model.from_weights(np.full(3780, np.nan), 0), "not finite"),
        (lambda: Model.from_weights(np.ones(3780), 0, order="dlib"), "unknown order"),
        (lambda: Model.from_weights([1], 0, order="opencv", features="fhog"), "needs the feat"),
        (lambda: Model.from_weights([1], 0, "64x128"), "window must be a pair"),
        (lambda: Model.from_weights([1], 0, (8, 8)), "from 16 to 512"),
        (lambda: Model.from_weights([1], 0, object_size=(99, 9)), "must fit"),
    ],
)
def test_a_wrong_call_names_its_cause(call, message):
    with pytest.raises(PedhogError, match=message):
        call()
