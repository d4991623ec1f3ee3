"""The routes, the state behind them and the guard before them. Updates stand in for cameras."""

import socket
import time
from base64 import b64encode
from contextlib import ExitStack, suppress
from functools import partial
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from prometheus_client.parser import text_string_to_metric_families

from detector.counting.site import read_site
from detector.service import run
from detector.service.messages import Update
from detector.service.state import SiteState
from detector.service.store.store import Store
from detector.service.web import server
from detector.service.web.routes import LARGEST_REQUEST
from detector.service.web.server import listen, web_server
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
        state = SiteState(site, stack.enter_context(Store(site.store, site.timezone)), mqtt)
        state.add([Update("door", size=(200, 100))])
        listener = stack.enter_context(listen("127.0.0.1", 0))
        service, port = run.Service(path, state), listener.getsockname()[1]
        stack.callback(service.checks.delete)
        stack.enter_context(web_server(service.app, listener))
        parts = {"state": state, "app": service.app, "checks": service.checks}
        return SimpleNamespace(**parts, path=path, port=port, ask=partial(ask, port))

    with ExitStack() as stack:
        yield started


@pytest.fixture
def clock(monkeypatch):
    return Machine(monkeypatch)


def cross(service, clock, *kinds):
    for kind in kinds:
        clock.now += 1
        service.state.add([Update("door", [clock.crossing(kind)])])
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
    service.state.store._database.execute("PRAGMA query_only = ON")
    cross(service, clock, "in")
    assert not mqtt.write.called
    assert mqtt.show.call_args.args[0] == {"door": False}
    assert figures(service) == (0, None)
    health = service.ask("/healthz")
    assert (health.status, "cannot write the store" in health.json["reasons"][0]) == (503, True)
    assert "cannot write the store" in service.ask("/").text
    service.state.store._database.execute("PRAGMA query_only = OFF")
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


def test_a_bad_change_is_refused_and_changes_nothing(start):
    service = start()
    entrance = service.ask("/api/state").json["cameras"][0]["drawing"][0]["seen"]
    for change, message in [
        ({"kind": "source"}, "kind"),
        ({"points": "${SECRET}"}, "pattern"),
        ({"points": "0,0,9,9,9,0,0,9"}, "sides cross"),
        ({"points": "500,500,600,500,600,600"}, "outside"),
        ({"name": "a\nb"}, "name"),
        ({"name": None}, "name"),
        ({"name": "till"}, "choose another"),
        ({"seen": 1}, "changed elsewhere"),
        ({"kind": "lines", "seen": entrance, "name": None}, "occupancy 'shop' needs"),
    ]:
        sound = {"kind": "zones", "name": "a", "points": "1,1,9,1,9,9"}
        answer = service.ask("/api/shapes/door", {"changes": [sound | change]})
        assert (answer.status, message in answer.text) == (400, True), answer.text
    assert service.ask("/api/shapes/door", b"[" * LARGEST_REQUEST).status == 400
    assert service.ask("/api/shapes/door", b" " * (LARGEST_REQUEST + 1)).status == 413
    assert service.ask("/api/shapes/yard", {"changes": []}).status == 404
    assert service.ask("/api/occupancy/shop", {"people": -1}).status == 400
    assert service.path.read_text() == SITE


def test_an_occupancy_follows_its_line_and_keeps_its_figure(start, clock):
    cross(service := start(), clock, "in", "in")
    seen = service.ask("/api/state").json["cameras"][0]["drawing"][0]["seen"]
    change = {"kind": "lines", "seen": seen, "name": "front"}
    assert service.ask("/api/shapes/door", {"changes": [change]}).status == 200
    assert figures(service) == (0, 2)
    assert service.path.read_text() == SITE.replace("entrance", "front")


@pytest.mark.parametrize("rest", [b"", b"Content-Length: 9\r\n\r\n{"])
def test_unfinished_requests_are_limited_in_number_and_time(start, monkeypatch, caplog, rest):
    def hold():
        held = stack.enter_context(socket.create_connection(("127.0.0.1", service.port), 30))
        held.sendall(b"PUT /api/occupancy/shop HTTP/1.1\r\nHost: localhost\r\n" + rest)
        return held

    def is_closed(held):
        with suppress(ConnectionError):
            return held.recv(1) == b""
        return True

    monkeypatch.setattr(server, "MOST_CONNECTIONS", 5)
    monkeypatch.setattr(server, "REQUEST_SECONDS", 1000)
    service = start()
    with ExitStack() as stack:
        many = [hold() for _ in range(25)]
        assert service.ask("/").status == 200
        assert all(map(is_closed, many[:20]))
        monkeypatch.setattr(server, "REQUEST_SECONDS", 0.2)
        assert is_closed(hold())
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_slow_answer_is_not_cut_off(start, monkeypatch):
    service = start()
    monkeypatch.setattr(server, "REQUEST_SECONDS", 0.5)
    monkeypatch.setattr(service.state, "troubles", lambda: time.sleep(1.2) or [])
    assert service.ask("/healthz").status == 200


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


def test_doubt_and_a_full_room_reach_every_output(start, clock):
    service = start(f"{SITE}capacity = 1\n", mqtt := MagicMock(address="broker", trouble=None))

    def published():
        return {"/".join(each.path): n for each, n in mqtt.show.call_args.args[1].items()}

    service.state.add([Update("door", doubt="it is foggy")])
    health = service.ask("/healthz")
    assert (health.status, health.json["reasons"]) == (503, ["door: it is foggy"])
    assert 'pedhog_camera_doubtful{camera="door"} 1.0' in service.ask("/metrics").text
    assert published()["door/doubt"] == published()["occupancy/shop/doubt"] == "it is foggy"
    assert published()["occupancy/shop/full"] == "false"
    cross(service, clock, "in")
    assert (published()["door/doubt"], published()["occupancy/shop/full"]) == ("none", "true")


def test_only_an_open_question_is_answered_and_a_workers_memory_outlives_the_service(start):
    service, memory = start(), '{"is_missing": true}'
    service.state.add([Update("door", answers=["yes", "no"], memory=memory)])
    for word, status in ("maybe", 400), ("again", 400), ("no", 200):
        assert service.ask("/api/answer/door", {"answer": word}).status == status
    assert start().state.store.setting("memory of door") == memory
