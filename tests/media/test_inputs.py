from pathlib import Path

import pytest

from detector.media.inputs import Kind, resolve, unfolded, without_password

FILES = ["a[1].jpg", "a1.jpg", "B.MOV", "notes.txt", "trip [2020]/x.PNG", "trip [2020]/día/y.jpg"]


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, FILES):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a[1].jpg", ["a[1].jpg"]),
        ("a[0-9].jpg", ["a1.jpg"]),
        ("trip [2020]", ["trip [2020]/día/y.jpg", "trip [2020]/x.PNG"]),
        ("trip [2020]/*.PNG", ["trip [2020]/x.PNG"]),
        ("./*.*", ["B.MOV", "a1.jpg", "a[1].jpg"]),
        ("t*", ["trip [2020]/día/y.jpg", "trip [2020]/x.PNG"]),
        ("t*/**", ["trip [2020]/día/y.jpg", "trip [2020]/x.PNG"]),
    ],
)
def test_names_folders_and_patterns(text, expected, tmp_path):
    assert [Path(source.name) for source in unfolded(resolve([text]))] == list(map(Path, expected))
    absolute = [Path(source.name) for source in unfolded(resolve([str(tmp_path / text)]))]
    assert absolute == [tmp_path / name for name in expected]


def test_kinds():
    sources = resolve(["a1.jpg", "B.MOV", ".", "camera:0", "RTSP://cam/1", "gone.jpg"])
    kinds = [Kind.IMAGE, Kind.VIDEO, Kind.FOLDER, Kind.LIVE, Kind.LIVE, Kind.FAILED]
    assert [source.kind for source in sources] == kinds


@pytest.mark.parametrize("text", ["gone.jpg", "*.gif", "empty", "", "x" * 5000])
def test_what_gives_nothing_is_named(text):
    Path("empty").mkdir()
    (source,) = unfolded(resolve([text]))
    assert source.kind is Kind.FAILED
    assert source.error.startswith(f"{text}: ")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://ann:sesame@cam:554/1", "rtsp://ann:***@cam:554/1"),
        ("rtsp://ann:se@sa/m#e:@cam/1", "rtsp://ann:***@cam/1"),
        ("http://cam/cgi?user=ann&PWD=sesame&rate=5", "http://cam/cgi?user=ann&PWD=***&rate=5"),
        ("rtsp://cam/user=ann_password=sesame", "rtsp://cam/user=ann_password=***"),
        ("http://cam:8080/video?channel=1", "http://cam:8080/video?channel=1"),
    ],
)
def test_passwords_are_hidden(url, shown):
    assert without_password(url) == shown
