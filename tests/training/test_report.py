import base64
import io
import os
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import detector
from detector.pictures.overlay import BOX_COLOUR, draw_thumbnail
from detector.training.reports.history import Example, Fit, History, Round
from detector.training.reports.training import write_report
from tests.training.scenes import labelled

QUICK = {"features": "dalal", "rounds": 1, "threads": 1}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))
        self.images = [attributes for tag, attributes in self.tags if tag == "img"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_shows_a_wrong_label_first(tmp_path):
    data = labelled(tmp_path, 15, extra_boxes=[[130, 2, 24, 48]])
    model = detector.train(data=data, report=tmp_path / "report.html", **QUICK)
    page = Page(tmp_path / "report.html")
    assert not {"script", "link", "iframe"} & {tag for tag, _ in page.tags}
    for image in page.images:
        kind, encoded = image["src"].split(";base64,")
        picture = Image.open(io.BytesIO(base64.b64decode(encoded)))
        assert kind == f"data:image/{picture.format.lower()}"
    assert any("held-out" in image["alt"] for image in page.images)
    assert f"{model.training['held_out']['average_precision']:.1%}" in page.text
    assert all(name in page.text for name in ("Round 0", "Round 1", "Refit on all images"))
    assert "Missed in the held-out images" in page.text and "rest on only 4 objects" in page.text
    words = page.text.split("Labels that look wrong")[1].split()
    assert next(word for word in words if word.endswith(".png")) == "0.png"


def test_odd_names_stay_text_and_a_vanished_image_costs_only_its_picture(tmp_path):
    model = detector.train(data=labelled(tmp_path, 1), **QUICK)
    markup = '"><script>$\\x{$ & {{ 7 }}'
    names = [f"{markup}.png", os.fsdecode(b"caf\xe9.png"), "gone.png"]
    (tmp_path / "0.png").rename(tmp_path / names[0])
    examples = [Example(tmp_path / name, np.array([9.0, 9, 30, 50]), 0.5) for name in names]
    rounds = [Round("Round 0", False, [Fit(5, 2, 5, 0.01, 3, 4, 0.0)])]
    model = replace(model, label=markup + names[1])
    write_report(
        tmp_path / "report.html",
        model,
        [f"{markup} left out"],
        History(rounds, hardest_negatives=examples),
    )
    page = Page(tmp_path / "report.html")
    assert "script" not in {tag for tag, _ in page.tags}
    for text in (names[0], "caf\\xe9.png", "gone.png", f"{markup} left out", "too few images"):
        assert text in page.text
    assert page.images[-1]["alt"].endswith(names[0])
    assert page.text.count("can no longer be read") == 2
    assert "score +0.50" in page.text


@pytest.mark.parametrize("box", [[40, 20, 60, 60], [0, 0, 20, 40], [80, 40, 100, 80]])
def test_a_thumbnail_outlines_its_box_also_at_the_edge_of_the_image(box):
    pixels = np.zeros((80, 100, 3), np.uint8)
    pixels[box[1] : box[3], box[0] : box[2], 2] = 255
    picture = np.asarray(draw_thumbnail(pixels, np.array(box, float), 0.5))

    def extent(colour):
        places = np.argwhere((picture == colour).all(axis=2))
        return np.r_[places.min(axis=0), places.max(axis=0)]

    np.testing.assert_allclose(extent(BOX_COLOUR), extent((0, 0, 255)), atol=10)
