import signal
import subprocess
from pathlib import Path

import pytest

import detector
from tests.cli.detecting import COMMAND
from tests.training.scenes import crops, labelled, negatives, share_found

DATA, CROPS = "--data photos/labels.json", "--pos pos --neg neg"
QUICK = ("--out", "model.npz", "--features", "fhog", "--rounds", "1")


def test_it_writes_a_model_and_a_report_and_lists_unusable_boxes(pedhog):
    data = labelled(Path("photos"), 3, extra_boxes=[[5, 5, 3, 3]])
    result = pedhog("train", "--data", data, "--report", "report.html", *QUICK)
    assert (result.status, result.out) == (0, "")
    lines = result.err.splitlines()
    assert lines[-1] == "Wrote model.npz and report.html"
    assert "0.png: box 5, 5, 8, 8 left out" in result.err
    assert "0.png: box 5, 5, 8, 8 left out" in Path("report.html").read_text("utf-8")
    assert detector.load_model("model.npz").training["finished"] is True


@pytest.mark.parametrize(
    ("status", "arguments", "named"),
    [
        (2, "", "--data"),
        (2, "--pos pos", "--neg"),
        (2, f"{DATA} {DATA}", "two of the data sets"),
        (2, f"{CROPS} --set-aside 0.3", "--set-aside"),
        (2, f"{DATA} --set-aside 30", "--set-aside"),
        (2, f"{DATA} --init pedestrian --window 32x64", "--window"),
        (2, f"{DATA} --init pedestrian --c auto", "--c"),
        (2, f"{CROPS} --init pedestrian --object-aspect 1", "--object-aspect"),
        (1, f"{DATA} --init gone.npz", "gone.npz"),
        (2, f"{DATA} --object-fill 0.5", "--object-fill"),
        (2, f"{CROPS} --split train", "--split"),
        (2, f"{CROPS} --object-fill 1.5", "--object-fill"),
        (2, f"{CROPS} --object-aspect 0", "--object-aspect"),
        (2, "--pos pos --neg pos", "shows the object"),
        (2, f"{DATA} --label cat", "figure"),
        (2, f"{DATA} --window 64", "--window"),
        (2, f"{DATA} --window 4x4", "--window"),
        (2, f"{DATA} --window 33x65", "32x64"),
        (2, f"{DATA} --features sift", "--features"),
        (2, f"{DATA} --c 0", "--c"),
        (2, f"{DATA} --c best", "--c"),
        (2, f"{DATA} --rounds -1", "--rounds"),
        (2, f"{DATA} --threshold nan", "--threshold"),
        (2, f"{DATA} --seed -1", "--seed"),
        (2, f"{DATA} --memory lots", "--memory"),
        (2, f"{DATA} --memory 1K", "--memory"),
        (2, f"{DATA} --report report.pdf", ".html"),
        (2, f"{DATA} --out model.xml", "model.xml"),
        (1, "--data gone.json", "gone.json"),
        (1, "--pos gone --neg neg", "gone"),
        (1, "--pos pos --neg gone", "gone"),
        (1, "--pos empty --neg neg", "empty"),
        (1, f"{DATA} --neg empty", "empty"),
        (1, f"{DATA} --out pos/0.png/model.npz", "cannot write"),
        (1, f"{DATA} --report pos/0.png/report.html", "cannot write"),
    ],
)
def test_a_wrong_call_or_path_gets_one_message_before_any_work(pedhog, status, arguments, named):
    labelled(Path("photos"), 1)
    crops(Path("pos"), 1)
    negatives(Path("neg"), 1)
    Path("empty").mkdir()
    Path("model.npz").write_text("earlier")
    out = [] if "--out " in arguments else ["--out", "model.npz"]
    result = pedhog("train", *out, *arguments.split())
    assert result.status == status
    (message,) = result.err.splitlines()
    assert named in message
    assert Path("model.npz").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "damaged"), [(DATA, "photos/1.png"), (CROPS, "pos/1.png"), (CROPS, "neg/1.png")]
)
def test_an_unreadable_image_is_named_and_the_model_is_still_written(pedhog, arguments, damaged):
    labelled(Path("photos"), 2)
    crops(Path("pos"), 2)
    negatives(Path("neg"), 2)
    Path(damaged).write_bytes(Path(damaged).read_bytes()[:300])
    result = pedhog("train", *arguments.split(), *QUICK)
    assert result.status == 1
    assert f"{Path(damaged)}: cannot read" in result.err
    assert detector.load_model("model.npz").training["data"]["unreadable_images"] == 1


def test_ctrl_c_leaves_a_usable_model(tmp_path):
    out = tmp_path / "model.npz"
    command = [*COMMAND, "train", "--data", labelled(tmp_path), "--out", out, "--rounds", "1000"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would pass on that it ignores the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(line.startswith("Round 1") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert "holds the last finished round" in rest
    assert "Traceback" not in rest
    assert share_found(detector.load_model(out)) >= 0.9
