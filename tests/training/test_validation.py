import numpy as np
import pytest
from PIL import Image, ImageOps

import detector
from detector.training.options import TrainingOptions
from detector.training.plan import make_plan
from detector.training.surrounding import with_mosaics
from detector.training.validation import HeldOut, held_out_images
from tests.training.scenes import ASPECT, RUNNER, crops, labelled, loaded, negatives


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory):
    """Crops whose mirror images, saved as JPEG, are far from them in the folder's order."""
    folder = tmp_path_factory.mktemp("mirrored")
    for path in list(crops(folder / "pos", 23).iterdir()):
        with Image.open(path) as crop:
            ImageOps.mirror(crop).save(folder / "pos" / f"mirror-{path.stem}.jpg", quality=92)
    neg = negatives(folder / "neg", 15, (48, 80))
    return loaded(pos=folder / "pos", neg=neg, object_fill=0.6, object_aspect=ASPECT)[0]


@pytest.mark.parametrize("seed", range(5))
def test_mirror_images_stay_on_one_side(mirrored, seed):
    sides = mirrored.split({image.group for image in held_out_images(mirrored, seed)})
    kept, held = (
        {image.path.stem.removeprefix("mirror-") for image in side if image.is_crop}
        for side in sides
    )
    assert 0 < len(held) < len(kept)
    assert not kept & held
    assert sum(map(len, sides)) == len(mirrored.images)
    assert all(any(image.is_background for image in side) for side in sides)


def test_crops_are_not_held_out_without_background(tmp_path):
    data, _ = loaded(pos=crops(tmp_path / "pos", 10), data=labelled(tmp_path / "photos", 2))
    assert held_out_images(data, 0) == []


def test_a_mirror_image_that_is_in_the_data_is_not_added_again(mirrored):
    assert mirrored.examples(mirror=True) == mirrored.examples(mirror=False) == 46


def test_crops_are_validated_on_held_out_crops_and_photos(tmp_path):
    pos, neg = crops(tmp_path / "pos", 15), negatives(tmp_path / "neg", 100, (120, 100))
    options = {"object_fill": 0.6, "object_aspect": ASPECT, "features": "dalal", "rounds": 0}
    options["memory"] = "8M"
    model = detector.train(pos=pos, neg=neg, threads=1, **options)
    quality = model.training["held_out"]
    assert 0 < quality["objects"] < quality["images"]
    assert quality["average_precision"] > 0.9
    assert quality["recall"] > 0.6
    assert model.threshold != 0 and quality["precision"] == 1


@pytest.fixture
def held(mirrored):
    """Six crops, and two mosaics without an object."""
    plan = make_plan(mirrored, TrainingOptions())
    images = with_mosaics(mirrored, plan).images
    return HeldOut(images[:6] + images[-2:], plan, RUNNER)


def test_background_counts_as_if_each_crop_came_from_a_photo(held):
    found = [
        detector.Detections(crop.objects, np.array([at + 1.0]))
        for at, crop in enumerate(held.images[:6])
    ]
    false = detector.Detections(np.array([[0.0, 0, 24, 48]]), np.array([3.5]))
    nothing = false[np.zeros(1, bool)]
    curve = held.curve([*found, false, nothing])
    assert curve.false_positives_per_image[-1] == 0.5
    assert curve.precision_at(0) == 6 / 9
    assert held.threshold([*found, false, nothing])[0] == 0  # three hits outweigh it
    assert held.threshold([*found, nothing, nothing])[0] == 0  # from the last hit to the scan's end


def test_a_part_of_a_crops_object_is_a_false_positive_and_a_neighbour_is_none(held, monkeypatch):
    whole = held.images[0].objects[0]
    legs, neighbour = whole + np.array([6, 24, -6, 0]), whole + np.array([20, 0, 20, 0])
    found = detector.Detections(np.array([whole, legs, neighbour]), np.array([3.0, 2, 1]))
    monkeypatch.setattr(detector.Detector, "detect", lambda *_: found)
    assert held.detect(detector.load_model())[0].scores.tolist() == [3, 2]
