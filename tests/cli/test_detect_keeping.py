"""No run of `pedhog detect` costs the results of another."""

import json
import os
import shutil
from pathlib import Path

import pytest

from detector.io.records.file import locked
from tests.cli.detecting import make_clip, make_photos, parsed, running
from tests.io.media.videos import PHOTO
from tests.io.records.test_reading_back import RELEASED

RESUME = ("--out", "r.jsonl", "--resume")


@pytest.mark.parametrize("name", ["r.csv", "r.jsonl", "r.json"])
def test_an_earlier_file_stays_when_no_input_could_be_read(pedhog, name):
    make_photos("a.jpg")
    Path("bad.jpg").write_text("no image")
    Path(name).write_text("yesterday")
    result = pedhog("detect", "typo", "bad.jpg", "--out", name)
    assert (result.status, Path(name).read_text()) == (1, "yesterday")
    assert f"{name} stays as it was" in result.err
    pedhog("detect", "typo", "a.jpg", "--out", name)
    pedhog("detect", "typo", "a.jpg", "--out", f"new-{name}")
    assert Path(name).read_text() == Path(f"new-{name}").read_text()


@pytest.mark.parametrize("options", [(), ("--resume",), ("--append",)])
def test_a_file_that_is_being_written_is_refused(pedhog, options):
    make_photos("a.jpg")
    Path("r.jsonl").write_text('{"source": "half a li')
    Path("link.jsonl").symlink_to("r.jsonl")
    with locked(Path("r.jsonl")):
        result = pedhog("detect", "a.jpg", "--out", "link.jsonl", *options)
    assert (result.status, Path("r.jsonl").read_text()) == (1, '{"source": "half a li')
    assert "link.jsonl: another run is writing" in result.err


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--model dalal-triggs", "another model"),
        ("--preset fast", "--preset balanced"),
        ("--threshold 1", "--threshold"),
        ("--min-height 80", "no --min-height"),
        ("--max-height 200", "no --max-height"),
        ("--every 2", "--every 1"),
        ("--start 0.1", "--start 0"),
        ("--end 0.2", "no --end"),
    ],
)
def test_resuming_refuses_other_options(pedhog, options, named):
    make_photos("a.jpg", "b.jpg")
    pedhog("detect", "a.jpg", "--out", "r.jsonl")
    before = Path("r.jsonl").read_bytes()
    result = pedhog("detect", "a.jpg", "b.jpg", *RESUME, *options.split())
    assert (result.status, Path("r.jsonl").read_bytes()) == (2, before)
    assert f"begun with {named}" in result.err


def test_a_log_that_was_begun_at_the_models_own_height_goes_on_there(pedhog):
    """Such a log notes 96, as the default once did."""
    make_photos("a.jpg")
    whole = pedhog("detect", "a.jpg", PHOTO, "--min-height", 96).out
    pedhog("detect", "a.jpg", "--min-height", 96, "--out", "r.jsonl")
    assert "heights from 96 px" in pedhog("detect", "a.jpg", PHOTO, *RESUME).err
    assert Path("r.jsonl").read_text() == whole != pedhog("detect", "a.jpg", PHOTO).out


def test_resuming_knows_its_inputs_from_elsewhere_and_after_a_move(pedhog):
    make_photos("job/photos/a.jpg", "job/z.jpg")
    make_clip("job/a.mp4", [0, 100, 200])
    os.chdir("job")
    pedhog("detect", "photos", "a.mp4", "z.jpg", "--out", "r.jsonl")
    whole = Path("r.jsonl").read_text()
    os.chdir("..")
    for job in ("job", "moved"):
        Path("job").rename(job)
        Path(job, "r.jsonl").write_text("".join(whole.splitlines(True)[:2]))
        inputs = (f"{job}/{name}" for name in ("photos", "a.mp4", "z.jpg"))
        assert pedhog("detect", *inputs, "--out", f"{job}/r.jsonl", "--resume").status == 0
        assert Path(job, "r.jsonl").read_text() == whole


def test_a_released_file_resumes_whatever_note_an_earlier_one_left(pedhog):
    make_photos("a.png")
    make_clip("a.mp4", [0, 100, 200])
    pedhog("detect", "a.mp4", "--preset", "fast", "--out", "r.jsonl")
    shutil.copy(RELEASED, "r.jsonl")
    assert pedhog("detect", "a.png", "gone.jpg", "a.mp4", *RESUME).status == 1
    text = Path("r.jsonl").read_text()
    assert text.startswith(RELEASED.read_text())
    assert [record.get("frame") for record in parsed(text)] == [None, None, 0, 1, 2]


@pytest.mark.parametrize(
    "arguments",
    [
        "photos --out hard-link",
        "a.mp4 --out alias",
        "- --out alias",
        "- --draw .",
        "a.mp4 --draw .",
    ],
)
def test_no_output_replaces_an_input(pedhog, arguments):
    make_photos("photos/a.jpg")
    os.link("photos/a.jpg", "hard-link")
    for name in ("alias", "stdin.mp4"):
        Path(name).symlink_to(make_clip("a.mp4", [0]))
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    if arguments.startswith("-"):
        with open("a.mp4", "rb") as clip, running("detect", *arguments.split(), stdin=clip) as run:  # noqa: PTH123
            assert run.wait(60) == 2
    else:
        assert pedhog("detect", *arguments.split()).status == 2
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_run_noted_before_rotate_existed_is_not_resumed_with_it(pedhog):
    make_photos("a.jpg")
    assert pedhog("detect", "a.jpg", "--out", "r.jsonl").status == 0
    note = json.loads(Path(".r.jsonl.run").read_text())
    del note["settings"]["rotate"], note["settings"]["frame_aspect"]
    Path(".r.jsonl.run").write_text(json.dumps(note))
    resume = "detect", "a.jpg", "--out", "r.jsonl", "--resume"
    assert "begun with no --rotate" in pedhog(*resume, "--rotate", "90").err
    assert pedhog(*resume).status == 0
