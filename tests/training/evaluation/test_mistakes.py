from pathlib import Path

import numpy as np
import pytest

from detector.base.boxes import Detections, areas, intersections, ious
from detector.base.errors import OptionError
from detector.io.labels.labelled import LabelledImage
from detector.io.media.images import read_image
from detector.training.evaluation import matching
from detector.training.evaluation.curve import few_objects_caution
from detector.training.evaluation.per_image import FALSE_POSITIVE, MISSED
from detector.training.evaluation.run import evaluate
from tests.io.labels import exports
from tests.training.evaluation.test_saved import lines


def scattered(rng, count, side):
    corners = rng.integers(0, side, (count, 2))
    return np.hstack([corners, corners + rng.integers(2, 9, (count, 2))]).astype(float)


@pytest.mark.parametrize("seed", range(5))
def test_crowds_are_matched_as_by_a_table_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    boxes, labels, regions = (scattered(rng, count, 30) for count in (300, 200, 20))
    overlaps, free, wrong = ious(boxes, labels), list(range(len(labels))), []
    covered = intersections(boxes, regions).max(axis=1) >= areas(boxes) / 2
    for index, row in enumerate(overlaps):
        best = max(reversed(free), key=row.__getitem__)
        if row[best] >= 0.5:
            free.remove(best)
        elif not covered[index]:
            wrong.append(index)
    image = LabelledImage(Path("a"), 40, 40, labels, regions)
    mistakes = matching.match_image(Detections(boxes, -np.arange(300.0)), image, None)
    assert 0 < len(free) < len(labels)
    np.testing.assert_array_equal(mistakes.missed, labels[free])
    np.testing.assert_array_equal(mistakes.false_positives.boxes, boxes[wrong])


def test_a_hundred_thousand_boxes_on_one_spot_each_find_a_label():
    boxes = np.tile([0.0, 0, 40, 100], (100_000, 1))
    curve = matching.match([Detections(boxes, boxes[:, 0])], [LabelledImage(Path(), 1, 1, boxes)])
    assert curve.hits.all()


def test_draw_marks_the_mistakes_at_the_threshold(tmp_path):
    data, out = exports.coco(tmp_path), tmp_path / "out"
    found = [{"box": exports.PERSON, "score": 0}, {"box": [40, 40, 60, 75], "score": 2}]
    saved = lines(tmp_path, {"source": "000001.jpg", "detections": found})
    result = evaluate(data=data, detections=saved, threshold=1, draw=out)
    assert "misses (2) and false positives (1), which are in 1 of 2" in result.notes[-2]
    (picture,) = out.iterdir()
    pixels = read_image(picture).astype(int)
    for colour, (x, y) in ((MISSED, (10, 50)), (FALSE_POSITIVE, (60, 65))):
        assert np.abs(pixels[y, x] - colour).max() < 90  # JPEG blurs the colour of a thin line
    with pytest.raises(OptionError, match="would overwrite"):
        evaluate(data=data, detections=saved, draw=tmp_path / "images")


def test_only_few_objects_get_a_caution():
    assert "only 29 objects" in few_objects_caution(29)
    assert few_objects_caution(30) is None
