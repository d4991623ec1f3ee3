import json
from dataclasses import replace

from tests.detection.model.test_model_file import FORMAT_3
from tests.pictures.explanation.scenes import ring_model

TRAINING = {"seed": 3, "held_out": {"miss_rate": None}, "rounds": [{"found": [5, 6]}, [], True]}


def test_geometry_and_any_training_record(pedhog):
    replace(ring_model("two stages"), training=TRAINING).save("m.npz")
    facts = json.loads(pedhog("info", "m.npz", "--json").out)
    assert facts["training"] == TRAINING
    assert [stage["window"]["height"] for stage in facts["stages"]] == [40, 80]
    assert (facts["label"], facts["threshold"], facts["object_aspect"]) == ("ring", 0.3, 0.5)
    text = " ".join(pedhog("info", "m.npz").out.split())
    assert "window width 48 height 80 object width 32 height 64" in text
    assert text.endswith("seed 3 held out miss rate none rounds 1 found 5, 6 2 none 3 yes")


def test_a_model_without_a_training_record(pedhog):
    ring_model("dalal").save("m.npz")
    assert pedhog("info", "m.npz").out.split()[-2:] == ["training", "none"]


def test_the_gates_and_the_kernel_stage_are_described(pedhog):
    first, last = json.loads(pedhog("info", str(FORMAT_3), "--json").out)["stages"]
    assert first["gates"]["balanced"] == -1.25 and "kernel_stage" not in first
    assert last["kernel_stage"] == {"components": 7, "centres": 9, "gamma": 0.5 / 7}
