import numpy as np
import pytest

from detector.base.boxes import areas, intersections, ious
from detector.training.evaluation.matching import are_covered, claim


@pytest.mark.parametrize("spread", [0, 2, 30, 400])
@pytest.mark.parametrize("count", [0, 1, 5, 300])
def test_the_tree_agrees_with_trying_every_pair(spread, count):
    dice = np.random.default_rng(spread + count)

    def some(count):
        corners = dice.integers(0, spread + 1, (count, 2))
        sides = dice.integers((20, 50), np.add((21, 51), min(spread, 20)), (count, 2))
        return np.hstack([corners, corners + sides])

    boxes, labels, expected = some(200), some(count), []
    table = ious(boxes, labels)
    for row in table:
        best = row.max(initial=0)
        expected.append(np.flatnonzero(row == best)[-1] if best >= 0.5 else -1)
        table[:, expected[-1:] if best >= 0.5 else []] = 0
    assert claim(boxes, labels, 0.5).tolist() == expected
    covered = intersections(boxes, labels).max(axis=1, initial=0) >= 0.5 * areas(boxes)
    assert are_covered(boxes, labels, 0.5).tolist() == covered.tolist()
