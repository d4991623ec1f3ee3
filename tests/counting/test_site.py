import json
import math
from datetime import time
from pathlib import Path

import cv2
import pytest

import detector
from detector.base.errors import OptionError
from detector.counting.site import read_site
from detector.io.media.images import write_image
from tests.tracking.scenes import crossing, make_crossing

WHOLE = """
store = "data/counts.db"
timezone = "Europe/Berlin"

[mqtt]
url = "mqtt://counter:${SECRET}@192.0.2.1:1883"

[cameras.door]
source = "rtsp://admin:${SECRET}@192.0.2.7/stream2"
learn = true
Min-Height = 60
preset = "Fast"
reconnect = "forever"
lines.entrance = "10%,60%,90%,60%"
zones.till = [400, 250, 630, 250, 630, 400]
ignore = "0,0,120,0,120,300"

[cameras.yard]
source = "yard.mp4"
model = "yard.npz"

[occupancy.shop]
lines = ["door.entrance"]
reset = "04:30"
"""
CAMERA = '[cameras.a]\nsource = "rtsp://ann:sesame@192.0.2.7/"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_whole_file(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("SECRET", "p@ss/1")
    (tmp_path / "site.toml").write_text(WHOLE, encoding, newline="\r\n")
    site = read_site(tmp_path / "site.toml")
    door, yard = site.cameras.values()
    assert door.source == "rtsp://admin:p%40ss%2F1@192.0.2.7/stream2" and "p%40" not in repr(site)
    assert (door.name, door.min_height, door.preset, door.reconnect) == (
        "door",
        60,
        "fast",
        math.inf,
    )
    assert door.shapes.at((200, 100)).lines[0].points == ((20, 60), (180, 60))
    assert len(door.shapes.zones) == len(door.shapes.ignored) == 1
    assert door.has_to_learn and not yard.has_to_learn
    paths = site.store, door.model, yard.model, yard.source
    names = [Path(path).relative_to(tmp_path).as_posix() for path in paths]
    assert names == ["data/counts.db", "door.npz", "yard.npz", "yard.mp4"]
    assert site.occupancy["shop"].reset == time(4, 30) and site.timezone.key == "Europe/Berlin"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cameras: it is missing"),
        ("[cameras.a\n", "not valid TOML"),
        ("[cameras.a]\nfps = 5", "cameras.a.source: it must name"),
        (
            CAMERA + "min_hieght = 5",
            "cameras.a: the key 'min_hieght' is unknown; did you mean min_h",
        ),
        (CAMERA + "fps = -1", "cameras.a.fps: it must be above 0"),
        (CAMERA + "min_height = 'tall'", "cameras.a.min_height: it must be a number"),
        (CAMERA + "min_height = true", "cameras.a.min_height: it must be a number"),
        (CAMERA + "preset = 'quick'", "cameras.a.preset: it must be 'fast', 'balanced' or"),
        (CAMERA + "every = true", "cameras.a.every: it must be a number"),
        (CAMERA + "end = -1", "cameras.a: end must come after start"),
        (CAMERA + "start = 5\nend = 2", "cameras.a: .*end must come after"),
        (CAMERA + "lines.x = '1,2,3'", "cameras.a.lines.x: it has 3 numbers"),
        (CAMERA + "ignore = ['0,0,9,9,9,0,0,9']", "cameras.a.ignore.0: its sides cross"),
        (CAMERA + "model = '${NOT_SET}'", "cameras.a.model: the environment variable NOT_SET"),
        ("keep_days = true\n" + CAMERA, "keep_days: it must be a number"),
        ("keep_days = '400'\n" + CAMERA, "keep_days: it must be a number without quotes"),
        ("keep_days = 1.5\n" + CAMERA, "keep_days: it must be a whole number"),
        ("store = 1\n" + CAMERA, "store: it must be a path"),
        ("web.password = 1234\n" + CAMERA, "web.password: it must be text"),
        ("web.password = '${PW:-sesame}'\n" + CAMERA, "web.password: a variable must be"),
        (CAMERA + "model = '${PW'", "cameras.a.model: a variable must be"),
        (CAMERA + "learn = 1", "cameras.a.learn: it must be true or false"),
        (CAMERA + "join = 'no'", "cameras.a.join: it must be true or false without quotes"),
        (CAMERA + "threshold = false", "cameras.a.threshold: it must be a number"),
        (CAMERA + "reconnect = true", "cameras.a.reconnect: it must be a number"),
        ("timezone = 'Berlin'\n" + CAMERA, "timezone: it must be a time zone"),
        (CAMERA + "[occupancy.s]\nlines = ['a.x']", "occupancy.s.lines: 'a.x' is no line"),
    ],
)
def test_a_wrong_file_gets_its_key_and_the_cause(text, message):
    with pytest.raises(OptionError, match=f"^site.toml: {message}") as raised:
        read_site(Path("site.toml"), text)
    assert "sesame" not in str(raised.value)


@pytest.mark.parametrize("url", [" rtsp:/a:sesame@h/x", "rtsp//a:sesame@h/x", "http:/sesame@h/x"])
def test_a_mistyped_url_keeps_its_password(pedhog, url):
    Path("shop").mkdir()
    Path("shop/site.toml").write_text(f"cameras.a.source = '{url}'")
    for given in [url], ["--site", "shop/site.toml"]:
        result = pedhog("track", *given, "--out", "-")
        assert (
            result.status == 1 and "@h/x" in result.err and "sesame" not in result.out + result.err
        )


def reset_at(typed):
    text = f"{CAMERA}lines.x = '1,1,9,9'\n[occupancy.s]\nlines = 'a.x'\nreset = {typed}"
    return read_site(Path("site.toml"), text).occupancy["s"].reset


def test_a_reset_is_a_time_of_day():
    assert {reset_at(typed) for typed in ("'3:00'", "'03:00'", "'3:00:00'", "03:00:00")} == {
        time(3)
    }
    for typed in "3", "3.5", "true", "'3'", "'24:00'", "'03:00Z'", "'3:00 pm'", "2030-01-02":
        with pytest.raises(OptionError, match="reset: it must be a time of day"):
            reset_at(typed)


def test_numbers_and_switches_may_come_from_variables(monkeypatch):
    monkeypatch.setenv("N", "7")
    monkeypatch.setenv("ON", "true")
    text = "keep_days = '${N}'\n" + CAMERA + "fps = '${N}.5'\nevery = '${N}'\njoin = '${ON}'"
    site = read_site(Path("site.toml"), text)
    camera = site.cameras["a"]
    assert (site.keep_days, camera.fps, camera.every, camera.join) == (7, 7.5, 7, True)


def test_each_camera_learns_into_a_file_of_its_own(tmp_path):
    def models(*names):
        text = "".join(f"cameras.'{name}' = {{source = 'a', learn = true}}\n" for name in names)
        cameras = read_site(tmp_path / "site.toml", text).cameras.values()
        return [Path(camera.model).name for camera in cameras]

    names = "Hall 1", "Hall/1", "Hall_1", "door", "Door", "Yard"
    files = models(*names)
    assert len({file.lower() for file in files}) == len(names)
    assert (files[2], files[5]) == ("Hall_1.npz", "Yard.npz")
    for file in files:
        (tmp_path / file).touch()
    assert [models(name)[0] for name in names] == models(*names) == files

    # As version 1.1 named them.
    for file in "Gate_2.npz", "till.npz", "Till.npz":
        (tmp_path / file).touch()
    assert models("Gate 2", "till") == ["Gate_2.npz", "till.npz"]
    assert models("Gate 2", "Gate_2").count("Gate_2.npz") == 1
    if len(list(tmp_path.glob("?ill.npz"))) == 2:  # the disk tells cases apart
        assert models("till", "Till") == ["till.npz", "Till.npz"]


def test_a_camera_with_several_files_must_join_them(pedhog):
    for name in "1.mp4", "2.mp4":
        Path(name).touch()
    Path("site.toml").write_text("cameras.a.source = '*.mp4'")
    assert "set join = true" in pedhog("track", "--site", "site.toml").err


def test_each_camera_is_counted_by_its_own_settings(pedhog):
    Path("shop").mkdir()
    make_crossing(Path("shop/wide.mp4"))
    for n, image in enumerate(crossing(30)):
        write_image(f"shop/narrow/{n}.png", cv2.flip(image[:, :240], 1))
    Path("shop/site.toml").write_text(
        'mqtt.url = "mqtt://a:${NOT_SET}@192.0.2.1"\n'
        'cameras.wide = {source = "wide.mp4", lines.a = "250,0,250,160", anchor = "centre"}\n'
        'cameras.narrow = {source = "narrow", fps = 10, every = 2, lines.b = "30%,0,30%,100%"}'
    )
    tracked = pedhog("track", "--site", "shop/site.toml", "--out", "t.jsonl", "--json")
    wide, narrow = summaries = json.loads(tracked.out)["sources"]
    assert [(each["source"], each["frames"]) for each in summaries] == [
        ("wide", 30),
        ("narrow", 15),
    ]
    assert sum(wide["lines"]["a"].values()) and narrow["lines"] == {"b": {"in": 1, "out": 1}}
    again = detector.count("t.jsonl", site="shop/site.toml")
    assert again == [each | {"camera": None} for each in summaries]

    # One line for both: it is left out where it does not fit.
    both = json.loads(pedhog("count", "t.jsonl", "--line", "a=250,0,250,160", "--json").out)
    assert [each["lines"] for each in both["sources"]] == [wide["lines"], {}]
    assert pedhog("count", "t.jsonl", "--source", "narrow").out.startswith("narrow: 2 people")
    for wrong, message in (
        (("--source", "narrow", "--line", "a=250,0,250,160"), "wholly outside"),
        (("--source", "yard"), "only 'wide', 'narrow'"),
        (("--site", "shop/site.toml", "--line", "a=1,1,9,9"), "belong in the site file"),
    ):
        result = pedhog("count", "t.jsonl", *wrong)
        assert result.status == 2 and message in result.err
