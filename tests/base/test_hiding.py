"""What came from a variable or a login is in no output."""

import logging
import pickle
from pathlib import Path

import pytest

from detector.base import hiding
from detector.base.errors import OptionError
from detector.base.hiding import without_secrets
from detector.counting.site import Camera, Site, read_site
from tests.io.media.cameras import free_port, wait_until
from tests.service.sites import Served
from tests.tracking.scenes import make_crossing

SECRETS = ["Zqsesame", "Zq se//sa\\me/./#?@'é%41Zq", "Zq" * 50]
SOURCES = [
    "admin:{}@host/stream",
    "rtsp:/admin:{}@host/stream",
    "rtsp:///admin:{}@host",
    "rtsp ://admin:{}@host",
    "rtps://admin:{}@127.0.0.1:1/",
    "rtsp://admin:{}127.0.0.1:1/",
]


def written(folder):
    """Each file's name and content, but for the site file."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != "site.toml"]
    return "".join(f"{path} {path.read_bytes().decode('latin-1')}" for path in files)


@pytest.mark.parametrize("secret", SECRETS)
def test_a_source_that_fails_keeps_its_secret(pedhog, tmp_path, monkeypatch, secret):
    monkeypatch.setenv("PW", secret)
    sources = [each.format("${PW}") for each in (*SOURCES, "{}", "a/{}/*", "rtps://h/{}")]
    sources += [each.format("Zq1/Zq2 Zq3") for each in SOURCES[:-1]]
    site = tmp_path / "site.toml"
    site.write_text("".join(f"cameras.c{n}.source = '{s}'\n" for n, s in enumerate(sources)))
    result = pedhog("track", "--site", site, "--out", "t.jsonl", "--events", "e.jsonl", "--fps", 5)
    assert (result.status, Path("t.jsonl").read_text().count("error")) == (1, len(sources))
    assert "zq" not in (result.out + result.err + written(tmp_path)).lower()


@pytest.mark.parametrize("secret", SECRETS)
def test_no_key_gives_its_variable_away(pedhog, monkeypatch, secret):
    monkeypatch.setenv("PW", secret)
    keys = [*Site.model_fields.keys() - {"cameras", "store"}, "web.listen", "mqtt.url"]
    keys += [f"cameras.a.{key}" for key in Camera.model_fields.keys() - {"source", "model"}]
    for key in [*keys, "cameras.a.lines.x", "occupancy.s.lines"]:
        hiding.known.clear()
        Path("site.toml").write_text(f"{key} = '${{PW}}'\ncameras.a.source = 'a.mp4'")
        result = pedhog("serve", "site.toml")
        assert (result.status, "zq" in result.err.lower()) == (2, False), result.err


def test_footage_that_is_read_keeps_its_secret(pedhog, tmp_path, monkeypatch):
    monkeypatch.setenv("PW", "Zqsesame")
    (folder := tmp_path / "Zqsesame").mkdir()
    make_crossing(folder / "Zqsesame.mp4")
    Path("site.toml").write_text("cameras.a = {source = '${PW}/${PW}.mp4', lines.x = '9,0,9,99'}")
    files = "--out o/t.jsonl --events o/e.jsonl --counts o/c.csv --report o/r.html --draw o/drawn"
    result = pedhog("track", "--site", "site.toml", *files.split(), "--end", 0.5, "--json")
    assert result.status == 0
    assert "Zqsesame" not in result.out + result.err + written(tmp_path / "o")


def test_the_service_and_its_workers_keep_secrets(tmp_path):
    (site := tmp_path / "site.toml").write_text(
        f"web.listen = '127.0.0.1:{(port := free_port())}'\n"
        "store = '${PW}.db'\n"
        "mqtt.url = 'mqtt://ann:${PW}@127.0.0.1:1'\n"
        "cameras.a.source = 'admin:${PW}@host/stream'\n"
        "cameras.b = {source = '${PW}.mp4', model = 'https://hub/${PW}.npz'}\n"
    )
    with Served(tmp_path, port, "serve", str(site), PW="Zq//sesame") as served:
        wait_until(lambda: served.ask("/healthz").text.count("no such") == 2, 120)
        routes = "/", "/healthz", "/metrics", "/api/state", "/api/counts", "/api/week", "/report"
        assert "sesame" not in "".join(served.ask(route).text for route in routes)
    assert not any(b"sesame" in path.read_bytes() for path in [served.log, *tmp_path.glob("Zq/*")])


def test_secrets_travel_with_a_camera_and_spare_our_own_words(monkeypatch):
    monkeypatch.setenv("PW", "camera")
    monkeypatch.setenv("N", "401")
    site = read_site(Path("site.toml"), "cameras.a.source = 'http://hub/${N}/${PW}'")
    handed = pickle.dumps(site.cameras["a"])
    hiding.known.clear()
    pickle.loads(handed)
    assert without_secrets("the camera says 401") == "the camera says 401"
    assert str(OptionError("http://hub/401/camera: no")) == "http://hub/${N}/${PW}: no"
    assert without_secrets("/camera") == "/${PW}"
    assert without_secrets("m: https:/ann:sesame@hub/m.npz") == "m: https:/ann:***@hub/m.npz"


def test_a_callers_own_log_handlers_get_no_secret(caplog):
    hiding.remember("Zqsesame", "${PW}")
    logging.getLogger("detector.io.media.live").warning("%s: rtsp://ann:open@hub/", "Zqsesame.mp4")
    assert caplog.messages == ["${PW}.mp4: rtsp://ann:***@hub/"]
