import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import detector
from detector.detection.scanning.pyramid import cut_features
from detector.io.media.images import read_image
from detector.training.pasting import paste
from detector.training.plan import make_plan
from detector.training.pool import Samples
from detector.training.surrounding import Seamer, surrounded
from tests.training.scenes import ASPECT, crops, labelled, loaded, negatives


def pasted_plainly(picture, canvas, left, top):
    height, width = picture.shape[:2]
    inside = np.s_[top : top + height, left : left + width]
    steps = picture.astype(float) - canvas[inside]
    rim = np.vstack([steps[0, :-1], steps[:-1, -1], steps[-1, :0:-1], steps[:0:-1, 0]])
    result = canvas.astype(float)
    for y, x in np.ndindex(canvas.shape[:2]):
        row, column = np.clip([y - top, x - left], 0, [height - 1, width - 1])
        is_clockwise = y < top or x >= left + width
        nearest = row + column if is_clockwise else -row - column
        reach = min(abs(y - top - row) + abs(x - left - column), len(rim) // 2)
        result[y, x] += rim[np.arange(nearest - reach, nearest + reach + 1) % len(rim)].mean(0)
    result[inside] = picture
    return result.clip(0, 255)


@pytest.mark.parametrize("seed", range(8))
def test_pasting_matches_a_plain_version(seed):
    rng = np.random.default_rng(seed)
    (height, width), (left, top, right, bottom) = rng.integers(2, 9, 2), rng.integers(0, 9, 4)
    picture = rng.integers(0, 256, (height, width, 3), np.uint8)
    canvas = rng.integers(0, 256, (top + height + bottom, left + width + right, 3), np.uint8)
    expected = pasted_plainly(picture, canvas, left, top)
    paste(picture, canvas, left, top)
    assert_allclose(canvas, expected, atol=0.51)


def test_a_plain_picture_on_a_plain_canvas_leaves_no_seam():
    canvas = np.full((20, 20, 3), 200, np.uint8)
    paste(np.full((6, 4, 3), 30, np.uint8), canvas, 5, 9)
    assert (canvas == 30).all()


def close_ups(folder):
    """Four labelled photos, each of which its figure fills."""
    crops(folder, 4, (28, 52), 48 / 52)
    document = {
        "images": [{"id": number, "file_name": f"{number}.png"} for number in range(4)],
        "annotations": [
            {"image_id": number, "category_id": 1, "bbox": [2, 2, 24, 48]} for number in range(4)
        ],
        "categories": [{"id": 1, "name": "figure"}],
    }
    (folder / "labels.json").write_text(json.dumps(document))
    return folder / "labels.json"


def prepared(**keywords):
    data, options = loaded(**keywords)
    return data, *surrounded(data, make_plan(data, options), options)


def test_the_windows_of_most_close_ups_lie_on_real_pixels_even_without_negatives(tmp_path):
    before, after, plan = prepared(data=close_ups(tmp_path))
    assert after.images[0] is before.images[0]  # so that the model knows close-ups too
    for old, new in zip(before.images[1:], after.images[1:], strict=True):
        pixels, (left, top, *_) = new.pixels(), new.surroundings.margins
        assert pixels.shape == (new.height, new.width, 3)
        assert_array_equal(pixels[top : top + 52, left : left + 28], read_image(old.path))
        assert_allclose(new.example(new.objects[0]).box, old.objects[0])
        for stage in plan.stages:
            regions = stage.window.regions(new.objects, stage.context)
            assert_array_equal(regions, regions.clip(0, [new.width, new.height] * 2))


def test_images_with_room_stay_as_they_are(tmp_path):
    padded = {"pos": crops(tmp_path / "pos", 2), "object_fill": 0.6, "object_aspect": ASPECT}
    for keywords in {"data": labelled(tmp_path)}, padded:
        before, after, plan = prepared(**keywords)
        assert after is before and not plan.seams


def test_most_negatives_get_a_seam_which_leaves_their_middle_alone(tmp_path):
    pos, neg = crops(tmp_path / "pos", 2, (28, 48), 1), negatives(tmp_path / "neg", 1)
    _, data, plan = prepared(pos=pos, neg=neg, object_fill=1)
    photo, stage = data.images[-1], replace(plan.stages[-1], jitter=None)
    pyramid, boxes = plan.pyramid(photo.pixels()), np.tile([60.0, 40, 90, 100], (40, 1))
    plain = cut_features(stage.window, pyramid, boxes)
    samples = Samples(plain.reshape(40, -1).copy(), boxes, np.zeros(40))
    seamed = Seamer(photo, pyramid, plan, np.random.default_rng(0))(samples, stage)
    changed = seamed.vectors.reshape(plain.shape) != plain
    assert 0.5 < changed.any(axis=(1, 2, 3)).mean() < 1
    assert not changed[:, stage.window.rows // 2, stage.window.columns // 2, :31].any()


@pytest.mark.parametrize(
    ("size", "aspect", "is_narrowed"),
    [((32, 64), None, True), ((32, 64), 0.5, False), ((28, 64), None, False)],
)
def test_crops_that_look_stretched_are_narrowed(tmp_path, size, aspect, is_narrowed):
    pos = crops(tmp_path, 4, size, 1)
    _, data, plan = prepared(pos=pos, object_fill=1, object_aspect=aspect)
    for image, seam in zip(data.images, plan.seams, strict=True):
        (left, top, *_), less = image.surroundings.margins, image.surroundings.narrowing
        width = size[0] - 2 * less
        assert seam[2] - seam[0] == width / 64
        inner = image.pixels()[top : top + 64, left + less : left + less + width]
        assert_array_equal(inner, cv2.resize(read_image(image.path), (width, 64)))
    assert any(image.surroundings.narrowing for image in data.images) == is_narrowed


@pytest.mark.parametrize("is_pasted", [True, False])
def test_crops_and_pasted_images_get_no_kernel_stage_unasked(tmp_path, monkeypatch, is_pasted):
    monkeypatch.setattr("detector.training.kernel_trainer._FEWEST_OBJECTS", 0)
    if is_pasted:
        options = {"data": close_ups(tmp_path)}
    else:
        options = {"pos": crops(tmp_path / "pos", 10), "neg": negatives(tmp_path / "neg", 10)}
    lines = []
    model = detector.train(**options, rounds=0, memory="8M", log=lines.append)
    assert model.stages[-1].kernel is None
    assert ("surroundings of other photos" in "".join(lines)) == is_pasted
    assert "kernel" not in "".join(lines).lower()
