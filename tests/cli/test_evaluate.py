import json
from dataclasses import replace

from PIL import Image
from typer.testing import CliRunner

from detector.cli.main import app_of
from detector.detection.model import load_model
from tests.io.labels import exports
from tests.training.evaluation.test_saved import RECORDS, lines


def run(*arguments):
    result = CliRunner().invoke(
        app_of(), ["evaluate", *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0
    return result


def test_saved_detections_as_a_table_and_as_json(tmp_path):
    arguments = ["--data", exports.coco(tmp_path), "--detections", lines(tmp_path, RECORDS[1])]
    table = run(*arguments, "--plot", tmp_path / "curves.png")
    assert "Log-average miss rate 50.0%" in " ".join(table.stdout.split())
    assert "have no record" in table.stderr
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    figures = json.loads(run(*arguments, "--json").stdout)
    expected = {"images": 2, "objects": 2, "ignored": 1, "precision": 1, "recall": 0.5}
    assert figures.items() >= (expected | {"average_precision": 0.5, "coco_ap50": 51 / 101}).items()


def test_the_per_window_keys(tmp_path):
    Image.new("RGB", (96, 160), "grey").save(tmp_path / "blank.png")
    figures = json.loads(run("--pos", tmp_path, "--neg", tmp_path, "--json").stdout)
    assert (figures["positives"], figures["miss_rate"]) == (1, 1)
    assert figures.keys() >= {"negative_windows", "miss_rate_at_1e-4_fppw"}


def test_several_models_get_a_column_and_a_curve_each(tmp_path):
    Image.new("RGB", (96, 160), "grey").save(tmp_path / "blank.png")
    names = ["pedestrian", "dalal-triggs"]
    arguments = ["--pos", tmp_path, "--neg", tmp_path, "--model", names[0], "--model", names[1]]
    table = run(*arguments, "--plot", tmp_path / "curves.svg")
    head, positives, *_ = table.stdout.splitlines()
    assert (head.split()[1:], positives.split()) == (names, ["Positives", "1", "1"])
    assert len(head) == len(positives)
    assert table.stderr.count("too few windows") == 1
    assert all(name in (tmp_path / "curves.svg").read_text() for name in names)
    rows = json.loads(run(*arguments, "--json").stdout)["models"]
    assert rows[0] == {"model": names[0]} | json.loads(run(*arguments[:-2], "--json").stdout)


def test_the_models_label_chooses_among_classes(pedhog, tmp_path):
    exports.photos(tmp_path)
    exports.write(tmp_path / "classes.txt", "dog\nPerson\n")
    exports.write(tmp_path / "000001.txt", "0 .2 .5 .2 .5\n0 .5 .5 .2 .5\n1 .8 .5 .2 .5\n")
    replace(load_model(), label="cat").save("cat.npz")
    for options, objects in ([], 1), (["--label=dog"], 2):
        result = pedhog("evaluate", "--data", tmp_path, "--json", *options)
        assert json.loads(result.out)["objects"] == objects
    for models in ["--model=cat.npz"], ["--model=cat.npz", "--model=pedestrian"]:
        assert "choose one with --label" in pedhog("evaluate", "--data", tmp_path, *models).err
