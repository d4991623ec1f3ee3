"""Several sources of data in one run, and labels that are set aside."""

import json

import numpy as np
import pytest

import detector
from tests.training.scenes import ASPECT, background, crops, labelled, negatives, scene, share_found

QUICK = {"rounds": 1, "threads": 1, "features": "fhog"}


def test_every_data_set_and_the_crops_are_used(pedhog, tmp_path):
    first, second = labelled(tmp_path / "a", 2), labelled(tmp_path / "b", 3)
    pos = ["--pos", crops(tmp_path / "pos", 4), "--object-fill", 0.6, "--object-aspect", ASPECT]
    result = pedhog(
        "train", "--data", first, "--data", second, *pos, "--rounds", 1, "--out", "m.npz"
    )
    assert result.status == 0
    model = detector.load_model("m.npz")
    assert (
        model.training["data"].items() >= {"crops": 4, "labelled_images": 5, "objects": 9}.items()
    )
    assert share_found(model) >= 0.9


def test_sets_that_name_different_classes_are_refused(tmp_path):
    first, second = labelled(tmp_path / "a", 1), labelled(tmp_path / "b", 1)
    second.write_text(second.read_text().replace("figure", "cat"))
    with pytest.raises(detector.PedhogError, match=r"labels 'cat', but .* labels 'figure'"):
        detector.train(data=[first, second])


def test_labels_that_do_not_fit_are_set_aside_and_shown(tmp_path):
    data = labelled(tmp_path, 8, extra_boxes=[[130, 2, 24, 48], [3, 70, 24, 48]])
    model = detector.train(data=data, set_aside=0.2, report=tmp_path / "r.html", **QUICK)
    assert model.training["data"].items() >= {"objects": 8, "set_aside": 2}.items()
    shown = (tmp_path / "r.html").read_text("utf-8").split("Labels set aside")[1]
    assert "0.png: box 130, 2, 154, 50" in shown and "0.png: box 3, 70, 27, 118" in shown


@pytest.mark.parametrize("planted", [[], [[130, 2, 24, 48], [3, 70, 24, 48]]])
def test_labels_on_background_are_named_and_a_clean_set_is_called_that(tmp_path, planted):
    lines = []
    detector.train(data=labelled(tmp_path, 8, planted), log=lines.append, **QUICK | {"rounds": 0})
    named = {line.split("0.png: box ")[1].split(", score")[0] for line in lines if line[0] == " "}
    assert named == {f"{x}, {y}, {x + width}, {y + height}" for x, y, width, height in planted}
    assert any("No label looks wrong" in line for line in lines) == (not planted)


def test_crops_and_negatives_may_be_files_and_patterns(pedhog, tmp_path):
    for kind, folder in ("pos", crops(tmp_path / "a", 3)), ("neg", negatives(tmp_path / "b", 2)):
        for path in list(folder.iterdir()):
            path.rename(tmp_path / f"{kind}-{path.name}")
    files = ["--neg", tmp_path / "neg-0.png", "--neg", tmp_path / "neg-*"]
    quick = ["--rounds", 0, "--features", "dalal", "--out", "m.npz"]
    assert pedhog("train", "--pos", tmp_path / "pos-*", *files, *quick).status == 0
    counts = detector.load_model("m.npz").training["data"]
    assert (counts["crops"], counts["negative_images"]) == (3, 2)
    result = pedhog("train", "--pos", tmp_path / "car-*", *files, *quick)
    assert result.status == 1 and "car-*: no image" in result.err


def test_few_people_suggest_fine_tuning(tmp_path):
    data, lines = labelled(tmp_path, 1), []
    detector.train(data=data, log=lines.append, **QUICK)
    assert not any("--init" in line for line in lines)
    data.write_text(json.dumps(json.loads(data.read_text())).replace("figure", "Person"))
    detector.train(data=data, log=lines.append, **QUICK | {"features": "rich", "rounds": 0})
    assert any("--init pedestrian" in line for line in lines)


@pytest.mark.parametrize("options", [{"data": 3}, {"data": [np.zeros(2)]}, {"pos": 1, "neg": 2}])
def test_an_argument_of_the_wrong_type(options):
    with pytest.raises(detector.PedhogError, match="path"):
        detector.train(**options)


def test_images_may_lie_apart_from_their_labels(tmp_path):
    photos = tmp_path / "far/away/photos"
    (tmp_path / "some/labels").mkdir(parents=True)
    data = labelled(photos, 1).rename(tmp_path / "some/labels/labels.json")
    with pytest.raises(detector.PedhogError, match="--images"):
        detector.train(data=data, **QUICK)
    model = detector.train(data=data, images=photos, **QUICK)
    assert detector.evaluate(data=data, images=photos, model=model).objects == 1


def test_frames_of_one_camera_give_a_model_with_its_geometry(tmp_path, monkeypatch):
    monkeypatch.setattr("detector.training.fixed_camera._ANYWHERE", 32)
    monkeypatch.setattr("detector.training.pool._POSITIVES", 200)
    rng, size = np.random.default_rng(0), (320, 240)
    empty = background(rng, size)
    (tmp_path / "classes.txt").write_text("person")
    for number in range(32):
        picture, box = scene(rng, size, 60, empty.copy())
        picture.save(tmp_path / f"{number:02}.bmp")
        shares = np.r_[(box[:2] + box[2:]) / 2, box[2:] - box[:2]] / (size * 2)
        (tmp_path / f"{number:02}.txt").write_text(" ".join(map(str, [0, *shares])))
    options = {"data": tmp_path, "rounds": 0, "memory": "20M", "threads": 1}
    model = detector.train(**options, report=tmp_path / "report.html")
    assert model.geometry is not None
    assert model.training["data"]["labelled_images"] == 32
    assert model.training["held_out"]["average_precision"] > 0.8
    assert "can no longer be read" not in (tmp_path / "report.html").read_text("utf-8")
    assert detector.train(**options, features="dalal").geometry is None
