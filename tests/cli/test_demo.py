import shlex
from pathlib import Path

from tests.cli.detecting import parsed


def test_the_demo_finds_people_and_its_commands_do_the_same(pedhog):
    result = pedhog("demo", "--out", "my demo")
    assert result.status == 0
    for name in ("drawn/street.jpg", "drawn/street.mp4", "weights.png", "report.html"):
        assert Path("my demo", name).stat().st_size > 10_000
        assert str(Path("my demo", name)) in result.out
    records = Path("my demo/detections.jsonl")
    text = records.read_text()
    assert len(parsed(text)) == 21
    assert 5 <= len(parsed(text)[0]["detections"]) <= 7
    records.unlink()
    assert pedhog(*shlex.split(result.out.splitlines()[-1])[1:]).status == 0
    assert records.read_text() == text
    assert "6 people in 20 frames" in result.out and "path: 0 in, 1 out" in result.out
    tracks = Path("my demo/tracks.jsonl")
    text = tracks.read_text()
    tracks.unlink()
    assert pedhog(*shlex.split(result.out.splitlines()[-2])[1:]).status == 0
    assert tracks.read_text() == text


def test_the_demo_spares_a_file_of_the_same_name(pedhog):
    Path("street.jpg").write_text("mine")
    assert pedhog("demo", "--out", ".").status == 1
    assert Path("street.jpg").read_text() == "mine"


def test_the_training_set_and_its_commands_give_a_good_detector(pedhog):
    result = pedhog("demo", "--training-set", "--out", "my demo")
    assert [path.name for path in Path("my demo").iterdir()] == ["signs"]
    train, evaluate = (shlex.split(line)[1:] for line in result.out.splitlines()[-2:])
    assert pedhog(*train, "--rounds", "1").status == 0
    (figures,) = parsed(pedhog(*evaluate, "--json").out)
    assert figures["images"] == 15
    assert min(figures[name] for name in ("average_precision", "precision", "recall")) > 0.9
    # It would refuse to overwrite a file that differs.
    assert pedhog("demo", "--training-set", "--out", "my demo").status == 0
