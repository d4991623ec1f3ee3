import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

from detector import Detector, PedhogError
from detector.base.boxes import ious, sizes
from detector.base.errors import OptionError
from tests.pictures.explanation.scenes import KINDS, ring, ring_model, scene

SMALL, LARGE = ring(48, 64), ring(160, 100, 128)
PHOTO = scene(SMALL, LARGE)
model_of = cache(ring_model)
every_kind = pytest.mark.parametrize("kind", KINDS)


def table(image, kind="rich", channels="rgb", threshold=-2, **options):
    """Boxes and scores, down to weak ones, which any changed pixel shows up in."""
    return rows(Detector(model_of(kind), threshold=threshold, **options).detect(image, channels))


def rows(found):
    assert len(found)
    return np.column_stack([found.boxes, found.scores]).tolist()


def finds(found, *boxes):
    return (ious(found.boxes, np.array(boxes)) > 0.5).any(axis=0).tolist()


@every_kind
@pytest.mark.parametrize("preset", ["fast", "balanced", "accurate"])
def test_any_number_of_threads_gives_the_same_bits(kind, preset):
    one, *others = (table(PHOTO, kind, preset=preset, threads=count) for count in (1, 2, 5))
    assert others == [one, one]


@every_kind
def test_one_detector_serves_several_threads_at_once(kind):
    finder = Detector(model_of(kind), threshold=-2, threads=2)
    photos = [scene(ring(40 + 9 * n, 70), size=(150 + 7 * n, 140)) for n in range(6)] * 3
    with ThreadPoolExecutor(4) as pool:
        together = list(map(rows, pool.map(finder.detect, photos)))
    assert together == [rows(finder.detect(photo)) for photo in photos]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_used_detector_works_in_a_child_process(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {method}")
    finder = Detector(model_of("two stages"), threads=2)
    expected = rows(finder.detect(PHOTO))
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert rows(pool.apply_async(finder.detect, [PHOTO]).get(timeout=300)) == expected


LAYOUTS = {
    "read-only": lambda image: np.frombuffer(image.tobytes(), np.uint8).reshape(image.shape),
    "column-major": np.asfortranarray,
    "strided": lambda image: image.repeat(2, axis=1)[:, ::2],
    "backwards": lambda image: image[::-1, ::-1].copy()[::-1, ::-1],
    "cropped": lambda image: np.hstack([image, ~image])[:, : image.shape[1]],
    "alpha": lambda image: np.dstack([image, np.indices(image.shape[:2], np.uint8)[0]]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_plain_result_in_colour_and_grey(layout):
    grey = PHOTO[..., 1].copy()
    assert table(LAYOUTS[layout](PHOTO)) == table(PHOTO.copy())
    assert table(LAYOUTS[layout](grey)) == table(np.dstack([grey] * 3))


def test_bgr_gives_the_result_of_rgb_only_when_declared():
    bgr, expected = PHOTO[..., ::-1].copy(), table(PHOTO)
    assert table(bgr, channels="bgr") == expected
    assert table(LAYOUTS["alpha"](bgr), channels="bgr") == expected
    assert table(bgr) != expected
    np.testing.assert_array_equal(bgr, PHOTO[..., ::-1])


def test_a_file_gives_the_result_of_its_pixels(tmp_path):
    path = tmp_path / "rings.png"
    Image.fromarray(PHOTO).save(path)
    assert table(path) == table(str(path), channels="bgr") == table(PHOTO)


def test_floats_are_refused_with_the_fix():
    with pytest.raises(OptionError, match=r"not float64.*img_as_ubyte"):
        Detector(model_of("dalal")).detect(PHOTO / 255)


@every_kind
def test_every_size_from_one_pixel_gives_boxes_inside_the_image(kind):
    finder = Detector(model_of(kind), threshold=-np.inf, threads=1)
    small = [(height, width) for height in range(1, 13) for width in range(1, 13)]
    thin = [size for n in range(1, 81) for size in [(n, 40), (70, n), (n, n)]]
    boxes = 0
    for height, width in [*small, *thin, (1, 240), (200, 1)]:
        found = finder.detect(PHOTO[30:, 28:][:height, :width])
        assert found.boxes.shape == (len(found.scores), 4)
        assert np.isfinite(found.scores).all()
        assert ((found.boxes >= 0) & (found.boxes <= (width, height) * 2)).all()
        assert (sizes(found.boxes) > 0).all()
        boxes += len(found)
    assert boxes > 20


def test_too_many_pixels_are_refused():
    huge = np.broadcast_to(np.uint8(0), (10_000, 20_001, 3))
    with pytest.raises(PedhogError, match="20001×10000 is over the limit of 200 million"):
        Detector(model_of("dalal")).detect(huge)


def test_a_tiny_least_height_is_refused_with_one_that_fits(tmp_path):
    photo, path = np.zeros((1000, 2000), np.uint8), tmp_path / "wide.png"
    Image.fromarray(photo).save(path)
    finder = Detector(model_of("dalal"), min_height=6)  # 6.4 px enlarges 2 million pixels to 200
    with pytest.raises(PedhogError, match=r"200 million pixels; use --min-height 7 or more"):
        finder.detect(photo)
    with pytest.raises(PedhogError, match=r"wide\.png: .*--min-height 7 or more"):
        finder.detect(path)


@every_kind
def test_the_least_and_greatest_height_choose_what_is_found(kind):
    def found(**heights):
        return Detector(model_of(kind), preset="accurate", **heights).detect(PHOTO)

    assert finds(found(), SMALL, LARGE) == [True, True]
    assert finds(found(min_height=110), SMALL, LARGE) == [False, True]
    assert finds(found(max_height=80), SMALL, LARGE) == [True, False]
    assert len(found(min_height=500)) == 0


@every_kind
def test_an_object_below_the_models_height_is_found_when_asked_for(kind):
    box, model = ring(60, 50, 32), model_of(kind)
    photo = scene(box, size=(120, 100))
    assert len(Detector(model, preset="accurate").detect(photo)) == 0
    assert finds(Detector(model, preset="accurate", min_height=32).detect(photo), box) == [True]


@every_kind
@pytest.mark.parametrize(
    ("box", "size"),
    [
        (ring(14, 60), (160, 120)),
        (ring(146, 60), (160, 120)),
        (ring(80, 31), (160, 120)),
        (ring(80, 89), (160, 120)),
        (ring(16, 32), (32, 64)),
        (ring(32, 64, 128), (64, 128)),
    ],
    ids=["left", "right", "top", "bottom", "filling", "filling a larger frame"],
)
def test_an_object_at_the_edge_or_filling_the_frame_is_found(kind, box, size):
    found = Detector(model_of(kind), preset="accurate").detect(scene(box, size=size))
    assert finds(found[:1], box) == [True]
    assert ((found.boxes >= 0) & (found.boxes <= size * 2)).all()


@every_kind
def test_the_threshold_only_cuts_a_list_that_is_best_first(kind):
    low = Detector(model_of(kind), threshold=0).detect(PHOTO)
    assert (np.diff(low.scores) < 0).all()
    assert len(low) > 1
    assert rows(Detector(model_of(kind), threshold=low.scores[0]).detect(PHOTO)) == rows(low[:1])


def test_defaults_come_from_the_model():
    finder = Detector(model_of("dalal"))
    assert (finder.threshold, finder.min_height, finder.max_height) == (0.3, 64, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "quick"}, "fast.*balanced.*accurate"),
        ({"threshold": np.nan}, "threshold"),
        ({"min_height": 0}, "--min-height"),
        ({"min_height": np.nan}, "--min-height"),
        ({"max_height": 63}, "below the minimum height, 64"),
        ({"threads": 0}, "threads"),
        ({"channels": "hsv"}, "'rgb' or 'bgr'"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(OptionError, match=message):
        table(PHOTO, **options)


def test_a_second_stage_needs_no_box_correction():
    model, photo = ring_model("two stages"), scene(ring(48, 64))
    first, last = model.stages
    bare = replace(model, stages=(first, replace(last, box_weights=None, box_bias=None)))
    expected = Detector(model).detect(photo)  # its correction is zero
    assert len(expected)
    np.testing.assert_allclose(Detector(bare).detect(photo).boxes, expected.boxes)


@pytest.mark.parametrize("mode", ["P", "CMYK"])
def test_a_pillow_image_whose_bytes_are_not_rgb_is_refused_with_the_fix(mode):
    with pytest.raises(PedhogError, match="convert"):
        Detector(ring_model("rich")).detect(Image.new(mode, (80, 80)))
