"""The routes, the ledger behind them and the guard before them. Readings stand in for cameras."""

import re
import tomllib
from base64 import b64encode
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from prometheus_client.parser import text_string_to_metric_families

from detector.outputs.store import Store
from detector.service import run
from detector.service.editing import Drawing, save_drawing
from detector.service.ledger import Ledger
from detector.service.processes import Reading
from detector.service.server import listen, web_server
from detector.service.web import LARGEST_REQUEST, web_app
from detector.site import read_site
from tests.service.clocks import Machine
from tests.service.sites import ask

SITE = """\
timezone = "UTC"  # of the shop
[cameras.door]
source = "rtsp://admin:${SECRET}@127.0.0.1:1/stream"
lines.entrance = "10%,60%,90%,60%"  # at the mat
zones.till = "40,25,63,25,63,40"

[occupancy.shop]
lines = ["door.entrance"]
"""
SHAPES = {
    "lines": {"entrance": "10%,60%,90%,60%"},
    "zones": {"till": "40,25,63,25,63,40"},
    "ignore": [],
}
LOGIN = "Basic " + b64encode("anyone:hünter2".encode()).decode()
LOCKED = 'web.password = "${SECRET}"\nweb.hosts = ["counter.example.org"]\n' + SITE


@pytest.fixture
def start(tmp_path, monkeypatch, clock):
    """Starts the service anew, without its workers."""
    monkeypatch.setenv("SECRET", "hünter2")
    path = tmp_path / "site.toml"

    def started(text=SITE, mqtt=None):
        stack.close()
        path.write_bytes(text.encode())
        site = read_site(path)
        ledger = Ledger(site, stack.enter_context(Store(site.store, site.timezone)), mqtt)
        ledger.add([Reading("door", size=(200, 100))])
        listener = stack.enter_context(listen("127.0.0.1", 0))
        stack.enter_context(web_server(web_app(run.Service(path, ledger)), listener))
        port = listener.getsockname()[1]
        return SimpleNamespace(ledger=ledger, path=path, port=port, ask=partial(ask, port))

    with ExitStack() as stack:
        yield started


@pytest.fixture
def clock(monkeypatch):
    return Machine(monkeypatch)


def cross(service, clock, *kinds):
    for kind in kinds:
        clock.now += 1
        service.ledger.add([Reading("door", [clock.crossing(kind)])])
    clock.now += 1


def figures(service):
    state = service.ask("/api/state").json
    return state["cameras"][0]["today"][0]["in"], state["occupancy"][0]["people"]


def test_a_correction_counts_on_and_a_wrong_clock_is_not_healthy(start, clock):
    cross(service := start(), clock, "in", "in")
    assert service.ask("/api/occupancy/shop", {"people": 10}).status == 200
    clock.wrong = -3600
    cross(service, clock, "out")
    assert figures(service) == (2, 9)
    health = service.ask("/healthz")
    assert (health.status, "clock is behind" in health.json["reasons"][0]) == (503, True)


def test_nobody_hears_of_an_event_that_the_store_could_not_take(start, clock):
    service = start(mqtt=(mqtt := MagicMock(address="broker", trouble=None)))
    service.ledger.store._database.execute("PRAGMA query_only = ON")
    cross(service, clock, "in")
    assert not mqtt.write.called
    assert mqtt.show.call_args.args[0] == {"door": False}
    assert figures(service) == (0, 0)
    health = service.ask("/healthz")
    assert (health.status, "cannot write the store" in health.json["reasons"][0]) == (503, True)
    assert "cannot write the store" in service.ask("/").text
    service.ledger.store._database.execute("PRAGMA query_only = OFF")
    cross(service, clock, "in")
    assert (mqtt.write.call_count, figures(service)) == (2, (2, 2))
    assert service.ask("/healthz").status == 200


def test_the_routes_give_the_counts(start, clock):
    cross(service := start(), clock, "in", "in", "out")
    counts = service.ask("/api/counts?from=2024-01-02&to=2024-01-02&interval=hour").json
    assert counts["lines"]["door.entrance"]["in"] == 2
    families = text_string_to_metric_families(service.ask("/metrics").text)
    samples = {(s.name, s.labels.get("direction")): s.value for f in families for s in f.samples}
    assert (samples["pedhog_crossings_total", "in"], samples["pedhog_occupancy", None]) == (2, 1)
    assert "entrance" in service.ask("/report?from=2024-01-02&to=2024-01-02").text
    for query in "from=soon", "interval=-1", "form=2024-01-02":
        assert service.ask(f"/api/counts?{query}").status == 400


@pytest.mark.parametrize(
    "text",
    [
        SITE,
        re.sub(
            r"(?m)^(source|lines\.|zones)", r"cameras.door.\1", SITE.replace("[cameras.door]", "")
        ),
        "\ufeff" + SITE.replace("\n", "\r\n"),
        SITE.replace("lines.e", "[cameras.door.Lines]\ne").replace(
            "zones.", "[cameras.door.zones]\n"
        ),
        SITE.replace("zones.", 'preset = "fast"\nlines.back = "1,2,30,4"\nzones.'),
        SITE.replace("zones.till = ", "# ") + '[cameras.door.zones]\nold = "1,1,9,1,9,9"\n',
    ],
)
def test_saving_changes_the_shapes_and_nothing_else(start, text):
    service = start(text)
    service.path.chmod(0o600)
    drawings = [
        {"lines": {"entrance": "1,2,30,4", '"<b>${SECRET}': "5%,5%,9%,9%"}, "zones": {}},
        {"lines": SHAPES["lines"], "zones": SHAPES["zones"]},
    ]
    for drawing, ignore in zip(drawings, (["1,1,9,1,9,9"], []), strict=True):
        answer = service.ask("/api/shapes/door", drawing | {"ignore": ignore})
        assert answer.status == 200, answer.text
        camera = read_site(service.path).cameras["door"]
        assert (camera.lines, camera.zones, camera.ignore) == (*drawing.values(), ignore)
        assert "hünter2" not in answer.text
    saved = service.path.read_text("utf-8-sig")
    assert all(kept in saved for kept in ("# of the shop", "# at the mat", ":${SECRET}@"))
    assert tomllib.loads(saved)["occupancy"] == {"shop": {"lines": ["door.entrance"]}}
    assert service.path.stat().st_mode & 0o777 == 0o600


def test_a_bad_change_is_refused_and_changes_nothing(start):
    service = start()
    for change, message in [
        ({"source": "camera:0"}, "source"),
        ({"zones": {"a": "${SECRET}"}}, "pattern"),
        ({"zones": {"a": "0,0,9,9,9,0,0,9"}}, "sides cross"),
        ({"zones": {"a": "500,500,600,500,600,600"}}, "outside"),
        ({"zones": {"a\nb": "1,1,9,1,9,9"}}, "name"),
        ({"lines": {}}, "occupancy 'shop' needs"),
    ]:
        answer = service.ask("/api/shapes/door", SHAPES | change)
        assert (answer.status, message in answer.text) == (400, True), answer.text
    assert service.ask("/api/shapes/door", b"[" * LARGEST_REQUEST).status == 400
    assert service.ask("/api/shapes/door", b" " * (LARGEST_REQUEST + 1)).status == 413
    assert service.ask("/api/shapes/yard", SHAPES).status == 404
    assert service.ask("/api/occupancy/shop", {"people": -1}).status == 400
    assert service.path.read_text() == SITE
    service.path.write_text(SITE.replace("90%", "80%"))
    assert "changed in the file" in service.ask("/api/shapes/door", SHAPES).text


def test_other_websites_are_kept_out(start):
    service = start()
    put = partial(service.ask, "/api/occupancy/shop", {"people": 1})
    assert put(Origin=f"http://127.0.0.1:{service.port}").status == 200
    assert put(Host="localhost:9000", Origin="http://localhost:9000").status == 200
    for origin in "http://example.org", "null", "http://127.0.0.1:1":
        assert put(Origin=origin).status == 403
    for host in "example.org", "127.0.0.1.example.org", "[", "":
        assert service.ask("/", Host=host).status == 403
    linked = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Mode": "navigate"}
    assert service.ask("/api/picture/door", **linked).status == 403
    assert "frame-ancestors 'none'" in service.ask("/", **linked).headers["content-security-policy"]


def test_every_route_needs_the_password_and_none_shows_it(start):
    service = start(LOCKED)
    for path in "/", "/report", "/healthz", "/metrics", "/api/counts", "/api/state", "/api/week":
        for wrong in "", LOGIN[:-4], "Basic é":
            assert service.ask(path, Authorization=wrong).status == 401
        answer = service.ask(path, Authorization=LOGIN)
        assert (answer.status, "nter2" in answer.text) == (200, False)
    for host, status in ("counter.example.org", 200), ("192.0.2.1:80", 200), ("example.org", 403):
        assert service.ask("/", Host=host, Authorization=LOGIN).status == status


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('web.listen = "0.0.0.0:8750"', "set web.password"),
        ('web.listen = "[::]:8750"\nweb.password = ""', "set web.password"),
        ('web.hosts = ["counter.example.org"]', "set web.password"),
        ('web.listen = "8750"', "like 127.0.0.1:8750"),
        ('mqtt.url = "127.0.0.1"', "mqtt://HOST"),
    ],
)
def test_a_site_that_cannot_be_served_is_refused_at_once(pedhog, tmp_path, setting, message):
    (tmp_path / "site.toml").write_text(f'{setting}\ncameras.door.source = "door.mp4"')
    result = pedhog("serve", "site.toml")
    assert (result.status, message in result.err) == (2, True)
    assert not (tmp_path / "counts.db").exists()


@pytest.mark.parametrize("head", ["cameras.a.", "[cameras]\r\na.", "[cameras.a]\r\n"])
def test_drawing_shapes_and_removing_them_gives_the_same_file_again(tmp_path, head):
    path, text = tmp_path / "site.toml", f'{head}source = "a.mp4"\r\n\r\n# Ours\r\n[web]\r\n'
    path.write_bytes(text.encode())
    drawing = Drawing(**SHAPES | {"ignore": ["1,1,9,1,9,9"]})
    site = save_drawing(path, read_site(path), "a", drawing, None)
    assert read_site(path).cameras["a"].zones == SHAPES["zones"]
    assert path.read_bytes().endswith(b"# Ours\r\n[web]\r\n")
    save_drawing(path, site, "a", Drawing(lines={}, zones={}, ignore=[]), None)
    assert path.read_bytes() == text.encode()
