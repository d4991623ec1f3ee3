import numpy as np
import pytest

from detector import Detector, explain
from tests.pictures.explanation.scenes import ring, ring_model, scene


def test_each_detection_s_bars_end_at_its_score():
    model, image = ring_model("two stages"), scene(ring(60, 100), broken=[ring(170, 100)])
    figure = explain(image, model)
    scores = Detector(model).detect(image).scores
    charts = [axes.containers[0] for axes in figure.axes if axes.containers]
    assert len(charts) == 2
    for (*_, last, total), score in zip(charts, scores, strict=True):
        assert [last.get_x() + last.get_width(), total.get_width()] == pytest.approx(
            [score] * 2, 1e-4
        )
    (second,) = (axes for axes in figure.axes if axes.get_title().startswith("Second stage"))
    assert second.images[-1].get_array().max() == scores[0]


def test_the_figure_says_why_a_box_was_missed():
    box = ring(90, 90, 36)
    heading = explain(scene(box), ring_model("rich"), box=box).subfigs[0].get_suptitle()
    assert heading.startswith("Too small for the scan") and "--min-height 32 finds it" in heading


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (3, 900, 4), (700, 2, 3)])
def test_an_image_of_any_size_is_drawn(shape):
    figure = explain(np.zeros(shape, np.uint8), ring_model("two stages"))
    assert "no detections" in figure.subfigs[0].get_suptitle()
    assert figure._repr_png_().startswith(b"\x89PNG")
