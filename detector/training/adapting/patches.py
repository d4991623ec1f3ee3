"""What a model is shown of a camera: upright patches of its shots, and of made-up crowds."""

from collections.abc import Iterator

import cv2
import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.detection.model import Model
from detector.detection.model.geometry import Geometry
from detector.training.adapting import crowds
from detector.training.adapting.footage import Shot, empty_scenes
from detector.training.adapting.self_labelling import Labels, Standing
from detector.training.fixed_camera import LabelledPatch, Patch, places, scattered

_WITH_PEOPLE, _ANYWHERE, _CROWDS = 150, 70, 90  # So many patches of each kind are cut.
_FEWEST_CUTOUTS = 5  # Crowds are made of no fewer different pictures of lone people.
_UNEXPLAINED = 0.2  # With this share of foreground and no label, a window may be a person.
_WALK_POWER = 0.3  # A box's chance to be cut falls with this power of its walk's length.


def cut_shots(
    labels: dict[Shot, Labels], standing: Standing, geometry: Geometry, start: Model | None
) -> Iterator[LabelledPatch]:
    """Around labelled people, of whom a missed one counts double; anywhere; and made up."""
    rng, shots, every = np.random.default_rng(0), list(labels), Labels.joined(labels)
    _, walks, lengths = np.unique(every.walks, return_inverse=True, return_counts=True)
    weights = (1 + np.isnan(every.scores)) / lengths[walks] ** _WALK_POWER
    people, cutouts = [own.people for own in labels.values()], []
    for number, points in places(people, weights, _WITH_PEOPLE, _ANYWHERE, geometry, rng).items():
        shot, image = shots[number], shots[number].read()
        for point, chosen in points:
            patch = Patch.at(point, geometry, start)
            pixels, foreground = patch.cut(image), patch.cut(shot.foreground, shot.scale)
            boxes = patch.boxes(people[number])
            doubtful = patch.boxes(np.vstack([labels[shot].doubtful, standing.surely]))
            ignored = np.vstack([doubtful, _unexplained(patch, foreground, boxes)])
            yield LabelledPatch(shot.name, number, pixels, boxes, ignored)
            if chosen is not None:
                others = np.delete(boxes, chosen, axis=0)
                cutouts.append(crowds.cut_out(pixels, foreground, boxes[chosen], others))
    if len(lone := crowds.lone(list(filter(None, cutouts)))) < _FEWEST_CUTOUTS:
        return
    scenes = empty_scenes(shots)
    for number, point in enumerate(scattered(geometry, _CROWDS, rng), len(shots)):
        patch = Patch.at(point, geometry, start)
        empty = patch.cut(scenes[rng.integers(len(scenes))])
        pixels, boxes, hidden = crowds.crowd(empty, lone, geometry.most_overlap, rng)
        ignored = np.vstack([hidden, patch.boxes(standing.possibly)])
        yield LabelledPatch("a made-up crowd", number, pixels, boxes, ignored)


def _unexplained(patch: Patch, foreground: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Boxes wherever something moves that has no label."""
    left, shape = (foreground > 0).astype(np.float32), patch.length * np.array([patch.aspect, 1])
    for x0, y0, x1, y1 in around(centres(people), 1.15 * sizes(people)).clip(0).astype(int):
        left[y0:y1, x0:x1] = 0
    step = round(shape.min() / 3)
    shares = cv2.blur(left, shape.round().astype(int).tolist())[::step, ::step]
    return around(step * np.argwhere(shares > _UNEXPLAINED)[:, ::-1], shape)
