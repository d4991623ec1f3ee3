from pathlib import Path

import numpy as np
import pytest

from detector.detection.model import load_model
from tests.pictures.explanation.scenes import ring_model


def test_export(pedhog):
    (model := ring_model("dalal")).save("m.npz")
    said = pedhog("export", "m.npz", "--to", "opencv", "--out", "m.XML").err
    assert "hitThreshold 0.3" in said and "67% of their width and 80% of their height" in said
    np.testing.assert_array_equal(load_model("m.XML").stages[0].weights, model.stages[0].weights)


@pytest.mark.parametrize(
    ("kind", "out", "status", "message"),
    [
        ("fhog", "m.yml", 1, "pedhog train --features dalal"),
        ("two stages", "m.yml", 1, "pedhog train --features dalal"),
        ("dalal", "m.txt", 2, "must end in .yml, .yaml, .xml"),
    ],
)
def test_what_cannot_be_exported(pedhog, kind, out, status, message):
    ring_model(kind).save("m.npz")
    result = pedhog("export", "m.npz", "--to", "opencv", "--out", out)
    assert result.status == status and message in result.err
    assert not Path(out).exists()
