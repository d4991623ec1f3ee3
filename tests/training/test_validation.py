from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

import detector
from detector.training.evaluation.curve import Curve
from detector.training.options import TrainingOptions
from detector.training.plan import make_plan
from detector.training.trainer import Trainer
from detector.training.validation import HeldOut, held_out_images
from tests.training.scenes import ASPECT, RUNNER, crops, loaded, negatives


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


def test_a_mirror_image_that_is_in_the_data_is_not_added_again(mirrored):
    assert mirrored.examples(mirror=True) == mirrored.examples(mirror=False) == 46


def test_crops_are_validated_on_held_out_crops_and_photos(tmp_path):
    lines = []
    pos, neg = crops(tmp_path / "pos", 15), negatives(tmp_path / "neg", 100, (120, 100))
    options = {"object_fill": 0.6, "object_aspect": ASPECT, "features": "dalal", "rounds": 0}
    options["memory"] = "8M"
    model = detector.train(pos=pos, neg=neg, threads=1, log=lines.append, **options)
    quality = model.training["held_out"]
    assert 0 < quality["objects"] < quality["images"]
    assert quality["average_precision"] > 0.9
    assert quality["recall"] > 0.6
    assert model.threshold != 0 and quality["precision"] == 1
    assert any(line.startswith("Threshold") and "per photo" in line for line in lines)


def test_without_photos_the_threshold_rises_above_false_positives_and_parts(mirrored, monkeypatch):
    options = TrainingOptions(features="dalal", rounds=0)
    plan = make_plan(mirrored, options)
    model = Trainer(mirrored, plan, options, RUNNER).run()
    held = HeldOut(held_out_images(mirrored, 0), plan, RUNNER)
    curve = Curve(np.array([4.0, 3.5, 2.5, 2]), np.array([True, True, False, False]), 3, 2)
    monkeypatch.setattr(HeldOut, "curve", lambda *_: curve)
    assert held.threshold([], model)[0] == 3
    # A model that has turned its back on the object prefers anything else, such as its parts.
    (stage,) = model.stages
    eager = replace(model, stages=(replace(stage, weights=-stage.weights, bias=9 - stage.bias),))
    threshold, reason = held.threshold([], eager)
    assert threshold > 3 and "a part" in reason
