import numpy as np
import pytest

from detector.base.errors import OptionError
from detector.pictures.panels import save_figure
from detector.training.evaluation.curve import Curve
from detector.training.evaluation.figures import draw_curves, draw_window_curves
from detector.training.evaluation.per_window import WindowCurve

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")

CURVES = {
    "half": Curve(np.array([2.0, 1.0]), np.array([True, False]), 10, 2),
    "_perfect $^$": Curve(np.array([1.0]), np.array([True]), 10, 1),
    "nothing": Curve(np.empty(0), np.empty(0, bool), 10, 2),
}


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_each_curve_is_drawn_and_named_with_its_figure():
    misses, precisions = draw_curves(CURVES).axes
    assert legend(misses) == ["50.0%  half", "0.0%  _perfect $^$", "100.0%  nothing"]
    assert legend(precisions) == ["50.0%  half", "100.0%  _perfect $^$", "0.0%  nothing"]
    assert [0.1, 0.5] in misses.lines[0].get_xydata().tolist()
    assert precisions.lines[0].get_xydata().tolist() == [[0, 1], [0.5, 1], [0.5, 0.5]]


def test_the_window_curve():
    curve = WindowCurve(np.array([1.0, 3.0]), [np.append(np.zeros(99), 2)], 0.5)
    (axes,) = draw_window_curves({"model": curve}).axes
    assert legend(axes) == ["50.0%  model"]


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_the_ending_decides_the_format(tmp_path, name, start):
    save_figure(draw_curves(CURVES), tmp_path / name)
    assert [file.read_bytes()[: len(start)] for file in tmp_path.iterdir()] == [start]


def test_another_ending_is_refused(tmp_path):
    with pytest.raises(OptionError, match=r"a\.txt: .*\.png, \.svg or \.pdf"):
        save_figure(draw_curves(CURVES), tmp_path / "a.txt")
