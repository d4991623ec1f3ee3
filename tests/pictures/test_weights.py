import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from detector import explain, plot_weights
from detector.detection.features.extractor import FAMILIES
from detector.detection.features.glyphs import draw_glyphs, edge_strengths
from tests.detection.model.kernels import with_kernel
from tests.pictures.explanation.scenes import KINDS, RICH, ring, ring_model, scene


def with_means(model):
    width, height = model.stages[-1].window.pixels()
    window = scene(ring(width / 2, height / 2), size=(width, height))
    return replace(model, mean_window=window, mean_gradient=window[1:-1, 1:-1, 0] / 255)


def pictures(figure):
    return {axes.get_title(): axes.images[0].get_array() for axes in figure.axes}


def lettered(figure):
    return {title[1]: picture for title, picture in pictures(figure).items() if title[0] == "("}


def notes(figure):
    return figure.subfigs[-1].texts[0].get_text()


def test_a_kernel_stage_is_shown_by_its_gradient_at_the_test_window():
    model = with_means(ring_model("two stages"))
    first, last = model.stages[0], with_kernel(model.stages[1])
    figure = plot_weights(replace(model, stages=(first, last)))
    (band,) = (band for band in figure.subfigs if band.get_suptitle().startswith("The kernel"))
    features = last.window.extractor(model.mean_window.transpose(2, 0, 1).copy()[None])[0]
    texture = last.kernel.gradient(features)[..., -16:].max(axis=2).clip(0)
    np.testing.assert_allclose(pictures(band)["texture\npositive"], texture)
    assert "9 centres in 7 components" in notes(figure)


def test_the_papers_panels():
    model = with_means(ring_model("dalal"))
    weights, shown = model.stages[0].weights, lettered(plot_weights(model))
    assert "".join(shown) == "abcdefghi"
    np.testing.assert_array_equal(shown["a"], model.mean_gradient)
    np.testing.assert_array_equal(shown["b"], np.where(weights > 0, weights, 0).max(axis=2))
    np.testing.assert_array_equal(shown["c"], np.where(weights < 0, -weights, 0).max(axis=2))
    np.testing.assert_array_equal(shown["d"], model.mean_window[1:-1, 1:-1])


@pytest.mark.parametrize(("weight", "lit", "dark"), [(2, "f", "g"), (-2, "g", "f")])
def test_the_descriptor_is_weighted_by_each_sign(weight, lit, dark):
    model = with_means(ring_model("dalal"))
    stage = replace(model.stages[0], weights=np.full_like(model.stages[0].weights, weight))
    shown = lettered(plot_weights(replace(model, stages=(stage,))))
    np.testing.assert_allclose(shown[lit], 2 * shown["e"])
    assert shown[lit].any() and not shown[dark].any()


@pytest.mark.parametrize("kind", KINDS)
def test_the_last_stages_weights_are_drawn_as_glyphs(kind):
    model = with_means(ring_model(kind))
    stage, shown = model.stages[-1], lettered(plot_weights(model))
    for letter, sign in [("h", 1), ("i", -1)]:
        strengths = edge_strengths(stage.window.extractor, (sign * stage.weights).clip(0))
        np.testing.assert_array_equal(shown[letter], draw_glyphs(*strengths))
        assert shown[letter].any()


def test_a_grey_model_has_no_panels_for_colour():
    model = ring_model("two stages")
    assert "colour\npositive" in pictures(plot_weights(model))
    last = model.stages[-1]
    last.weights[..., last.window.extractor.channels_by_label["colour"]] = 0
    assert {"lightness\npositive", "colour likeness\nnegative"} <= set(
        pictures(plot_weights(model))
    )
    for figure in plot_weights(model), explain(scene(ring(60, 100)), model):
        assert not {"colour", "colour\npositive", "colour\nnegative"} & {
            a.get_title() for a in figure.axes
        }


def test_every_label_of_every_stage_has_both_maps():
    model = ring_model("two stages")
    figure = plot_weights(model)
    labels = [label for name in RICH for label in FAMILIES[name].labels]
    _, second, first, _ = map(pictures, figure.subfigs)
    for label in set(labels[1:]) - {labels[0]}:
        weights = model.stages[1].weights[..., np.array(labels) == label]
        np.testing.assert_array_equal(second[f"{label}\npositive"], weights.max(axis=2).clip(0))
        np.testing.assert_array_equal(
            second[f"{label}\nnegative"], -weights.min(axis=2).clip(None, 0)
        )
    assert first["edges\nnegative"].shape == model.stages[0].weights.shape[:2]


def test_panels_without_data_are_left_out_with_a_note():
    figure = plot_weights(ring_model("dalal"))
    assert "".join(lettered(figure)) == "bchi"
    assert "(a) is left out" in notes(figure) and "(d) to (g) are left out" in notes(figure)


def test_the_image_is_the_window_or_a_photo():
    model = ring_model("dalal")
    crop = scene(ring(24, 40), size=(48, 80))
    np.testing.assert_array_equal(lettered(plot_weights(model, crop))["d"], crop)
    photo = scene(ring(170, 90, 120), broken=[ring(50, 60)])
    detected = pictures(plot_weights(model, photo))["(d) Test window:\nbest detection"]
    assert np.corrcoef(detected.ravel(), crop.ravel())[0, 1] > 0.6
    assert (lettered(plot_weights(model, np.full((1, 1), 7, np.uint8)))["d"] == 7).all()


def test_a_figure_displays_itself_without_pyplot():
    script = (
        "import sys, detector\n"
        "assert detector.plot_weights('dalal-triggs')._repr_png_().startswith(b'\\x89PNG')\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
