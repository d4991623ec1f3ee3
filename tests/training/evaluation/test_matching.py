from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detector.base.boxes import Detections
from detector.io.labels.labelled import LabelledImage
from detector.training.evaluation.matching import coco_ap50, match

LABEL = [0, 0, 40, 100]


def hits(boxes, labels, ignored=(), **options):
    """The verdicts on these boxes, given best first."""
    arrays = [np.array(group, float).reshape(-1, 4) for group in (boxes, labels, ignored)]
    found = Detections(arrays[0], -np.arange(len(boxes), dtype=float))
    image = LabelledImage(Path("a.jpg"), 500, 500, *arrays[1:])
    return match([found[::-1]], [image], **options).hits.tolist()


def test_a_label_is_found_once_by_the_best_scoring_box():
    assert hits([[0, 0, 40, 50], LABEL], [LABEL]) == [True, False]
    assert hits([[0, 0, 40, 49]], [LABEL]) == [False]


def test_a_box_takes_the_free_label_that_it_overlaps_most():
    assert hits([[9, 0, 49, 100], [-9, 0, 31, 100]], [LABEL, [10, 0, 50, 100]]) == [True, True]


def test_an_ignored_region_absorbs_any_number_of_boxes_but_labels_come_first():
    boxes = [LABEL, LABEL, [180, 0, 220, 100], [181, 0, 221, 100]]
    assert hits(boxes, [LABEL], [[0, 0, 200, 200]]) == [True, False]


def test_short_labels_are_ignored_and_much_shorter_boxes_dropped():
    boxes = [LABEL, [200, 0, 230, 95], [300, 0, 330, 96]]
    assert hits(boxes, [LABEL], ignore_below=120) == [False]
    assert hits(boxes, [LABEL], ignore_below=100) == [True, False, False]


def test_aspect_reshapes_labels_and_boxes_but_not_regions():
    wide = [-80, 0, 120, 100]
    assert hits([LABEL], [wide]) == [False]
    assert hits([LABEL], [wide], aspect=0.41) == hits([wide], [LABEL], aspect=0.41) == [True]
    assert hits([[80, 0, 120, 100]], [], [wide], aspect=0.41) == []


def random_boxes(rng, count):
    corner = rng.integers(0, 8, (count, 2)) * 10.0
    return np.hstack([corner, corner + rng.integers(2, 6, (count, 2)) * 10])


@pytest.mark.parametrize("seed", range(8))
def test_coco_ap50_equals_pycocotools(seed):
    rng = np.random.default_rng(seed)
    images, found, labels, results = [], [], [], []
    for image_id in rng.permutation(12).tolist():
        boxes, crowds = random_boxes(rng, rng.integers(6)), random_boxes(rng, rng.integers(2))
        guesses = np.vstack([boxes[1:], random_boxes(rng, rng.choice([0, 5, 130]))])
        scores = (rng.random(len(guesses)) + 0.3 * (np.arange(len(guesses)) < 3)).round(1)
        images.append(LabelledImage(Path("a.jpg"), 200, 200, boxes, crowds, image_id))
        found.append(Detections(guesses, scores))

        def entry(box, image_id=image_id, **more):
            bbox = [*box[:2], *(box[2:] - box[:2])]
            return {"image_id": image_id, "category_id": 1, "bbox": bbox, "area": 1, **more}

        labels += [entry(box, iscrowd=0) for box in boxes] + [entry(b, iscrowd=1) for b in crowds]
        results += [entry(box, score=score) for box, score in zip(guesses, scores, strict=True)]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": image.image_id} for image in images],
        "categories": [{"id": 1}],
        "annotations": [label | {"id": index} for index, label in enumerate(labels, 1)],
    }
    truth.createIndex()
    reference = COCOeval(truth, truth.loadRes(results), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    assert 0 < reference.stats[1] < 1
    assert coco_ap50(found, images) == pytest.approx(reference.stats[1], abs=1e-9)
