import numpy as np
import pytest

import detector
from detector.training import kernel_trainer
from detector.training.kernel_trainer import principal_projection
from detector.training.stage_trainer import gates_for
from tests.training.scenes import labelled, share_found


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return labelled(tmp_path_factory.mktemp("figures"), 10)


@pytest.fixture(scope="module", autouse=True)
def small_stage():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel_trainer, "COMPONENTS", 16)
        patch.setattr(kernel_trainer, "CENTRES", 20)
        yield


def trained(data, **options):
    lines, quick = [], {"rounds": 0, "threads": 1, "memory": "20M"}
    return detector.train(data=data, log=lines.append, **quick | options), "\n".join(lines)


@pytest.fixture(scope="module")
def model(data):
    return trained(data, kernel=True, out=data.with_name("one.npz"))[0]


def test_a_kernel_stage_that_is_asked_for_is_learned_the_same_on_any_threads(data, model):
    first, last = model.stages
    assert len(last.kernel.centres) == 20 < model.training["kernel_stage"]["support_vectors"]
    assert first.gates.keys() == last.gates.keys() == {"fast", "balanced", "accurate"}
    assert share_found(model) >= 0.9
    trained(data, kernel=True, out=data.with_name("two.npz"), threads=2)
    assert data.with_name("one.npz").read_bytes() == data.with_name("two.npz").read_bytes()


@pytest.mark.parametrize(("fewest", "clear"), [(100, -1), (1, 1), (1, -1)])
def test_by_default_it_takes_enough_held_out_objects_and_a_gain(data, fewest, clear, monkeypatch):
    monkeypatch.setattr(kernel_trainer, "_FEWEST_OBJECTS", fewest)
    monkeypatch.setattr(kernel_trainer, "_CLEAR", clear)
    model, log = trained(data)
    is_added = (fewest, clear) == (1, -1)
    assert (model.stages[-1].kernel is not None) == is_added == ("No kernel stage" not in log)
    assert ("without and with the kernel stage" in log) == (fewest == 1)


def test_fine_tuning_keeps_the_kernel_stage_unless_told_not_to(model, tmp_path):
    data = labelled(tmp_path, 2)
    assert trained(data, init=model)[0].stages[-1].kernel is model.stages[-1].kernel
    assert trained(data, init=model, kernel=False)[0].stages[-1].kernel is None


def test_one_stage_cannot_have_one(data):
    with pytest.raises(detector.PedhogError, match="--kernel needs a model of two stages"):
        trained(data, kernel=True, features="fhog")


def test_gates_follow_the_positives_but_few_objects_never_close_them():
    scores = np.random.default_rng(0).normal(0, 1.2, 20_000)
    gates = gates_for(scores, 5000, is_last=False)
    assert 0.815 < (scores >= gates["balanced"]).mean() < 0.835
    assert gates["fast"] > gates["balanced"] > gates["accurate"]
    assert gates_for(scores + 9, 5000, is_last=False)["balanced"] == -1
    assert gates_for(scores + 9, 50, is_last=False)["balanced"] == -1.3
    assert gates_for(scores - 9, 50, is_last=False)["balanced"] == -1.6


def test_the_projection_is_onto_the_leading_singular_vectors():
    random = np.random.default_rng(0)
    X = (random.normal(size=(700, 90)) * 0.8 ** np.arange(90)) @ random.normal(size=(90, 90)) + 3
    rows = np.arange(0, 700, 2)
    axes = principal_projection(X.astype(np.float32), rows, 5, seed=0).axes.dense()
    exact = np.linalg.svd(X[rows] - X[rows].mean(axis=0))[2][:5]
    assert np.abs((axes * exact).sum(axis=1) / np.linalg.norm(axes, axis=1)).min() > 0.999
