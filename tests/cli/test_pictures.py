"""`pedhog weights` and `pedhog explain`."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from detector.io.media.images import write_image
from tests.pictures.explanation.scenes import ring, ring_model, scene


@pytest.fixture
def run(pedhog):
    replace(ring_model("dalal"), label="$ring_^$").save("rings.npz")
    write_image("rings.png", scene(ring(170, 100), ring(60, 90, 36)))
    return pedhog


def test_weights(run):
    assert run("weights", "rings.npz", "--image", "rings.png", "--out", "w.SVG").status == 0
    assert all(text in Path("w.SVG").read_text() for text in ("best detection", "$ring_^$"))


def test_the_flags_that_explain_prints_make_detect_find_the_box(run):
    inputs = ("rings.png", "--model", "rings.npz")
    box = ("--box", "[51, 72.0, 69, 108]")
    said = run("explain", *inputs, *box, "--threshold", 2, "--out", "why.pdf").out
    assert said.startswith("Too small for the scan: it is 36 px tall, and the scan starts at 64 px")
    assert Path("why.pdf").read_bytes().startswith(b"%PDF")
    flags = re.search("^(--.*) finds it", said, re.MULTILINE)[1].split()
    boxes = [found["box"] for found in json.loads(run("detect", *inputs, *flags).out)["detections"]]
    assert pytest.approx([51, 72, 69, 108], abs=3) in boxes


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("explain rings.png --box 1,2,3 --out a.png", 2, "--box must be four numbers"),
        ("explain rings.png --out rings.png", 2, "would overwrite an input"),
        ("weights --image rings.png --out ./rings.png", 2, "would overwrite an input"),
        ("weights --out a.gif", 2, "a.gif: a figure's name must end in"),
        ("explain gone.jpg --out a.png", 1, "gone.jpg: cannot read"),
        ("weights --image rings.npz --out a.png", 1, "rings.npz: cannot read the image"),
    ],
)
def test_bad_input(run, arguments, status, message):
    result = run(*arguments.split())
    assert result.status == status and message in result.err
    assert sorted(path.name for path in Path().iterdir()) == ["rings.npz", "rings.png"]
