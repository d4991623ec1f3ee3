"""The whole service, as a process."""

import os
import signal
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import pytest

from detector.counting.events import Event
from detector.counting.site import Camera
from detector.io.media.frames import Gap
from detector.service.messages import Update
from detector.service.run import Service
from detector.service.worker import Worker
from tests.io.media.cameras import MEDIAMTX, free_port, rtsp_server, wait_until
from tests.io.media.videos import serving
from tests.service import sites
from tests.service.sites import MOSQUITTO, Served, broker, is_stored, replaying, rows, subscriber


def workers(served):
    tasks = Path(f"/proc/{served.process.pid}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    return [pid for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


@pytest.mark.skipif(not (MEDIAMTX and MOSQUITTO), reason="it needs mediamtx and mosquitto")
def test_counts_go_from_a_camera_to_the_broker_through_outages_and_kills(tmp_path, pedhog):
    web, mqtt, rtsp = free_port(), free_port(), free_port()
    clip, store = sites.write_clip(tmp_path / "a.mp4", sites.walkers()), tmp_path / "counts.db"
    (tmp_path / "site.toml").write_text(
        f'web.listen = "127.0.0.1:{web}"\nmqtt.url = "mqtt://127.0.0.1:{mqtt}"\n'
        f'[cameras.door]\nsource = "rtsp://admin:hunter2@127.0.0.1:{rtsp}/door"\n{sites.SHAPES}'
    )
    were_stored = []

    def crossings():
        return sum(event["event"] in ("in", "out") for event in heard.events)

    with ExitStack() as stack:
        stack.enter_context(rtsp_server(tmp_path, rtsp))
        stack.enter_context(broker(tmp_path, mqtt))
        heard = stack.enter_context(
            subscriber(mqtt, lambda e: were_stored.append(is_stored(store, e)))
        )
        with Served(tmp_path, web) as served:
            wait_until(lambda: heard.events)
            health = served.ask("/healthz")
            assert (health.status, health.json["reasons"][0][:6]) == (503, "door: ")
            assert "another run is writing" in pedhog("serve", "site.toml").err
            stack.enter_context(replaying(f"rtsp://127.0.0.1:{rtsp}/door", clip))
            wait_until(lambda: crossings() and heard.last["pedhog/door/status"] == "online", 300)
            assert served.ask("/api/picture/door").data.startswith(b"\xff\xd8")
            os.kill(workers(served)[0], signal.SIGKILL)
            wait_until(lambda: heard.last["pedhog/door/status"] == "offline")
            served.wait_until_observed()
            wait_until(lambda: heard.last["pedhog/door/left/now"] != "0")
        killed = time.time()
        wait_until(
            lambda: heard.last["pedhog/status"] == heard.last["pedhog/door/status"] == "offline"
        )
        before = crossings()
        with Served(tmp_path, web) as served:
            wait_until(lambda: crossings() > before)
            served.process.terminate()
            assert served.process.wait() == 0
        wait_until(lambda: heard.last["pedhog/status"] == "offline")
    assert all(were_stored)
    assert rows(store, "SELECT * FROM visits WHERE seconds IS NULL") == []
    assert rows(store, "SELECT * FROM observed WHERE ? BETWEEN start AND stop", killed + 0.1) == []
    midnight = time.mktime((*time.localtime()[:3], 0, 0, 0, 0, 0, -1))
    totals = sum(int(heard.last[f"pedhog/door/path/{way}"]) for way in ("in", "out"))
    assert rows(store, "SELECT count(*) FROM crossings WHERE time >= ?", midnight) == [(totals,)]
    everything = served.log.read_text() + str(heard) + health.text + store.read_text("latin-1")
    assert "hunter2" not in everything
    assert "Traceback" not in everything


@pytest.mark.skipif(not Path("/proc").exists(), reason="it finds the worker in /proc")
def test_a_line_in_pixels_keeps_its_place_when_a_worker_starts_on_another_picture(tmp_path):
    pictures, camera = sites.walkers(), SimpleNamespace(width=160)

    def answer(request, connection):
        request.start_camera()
        for picture in cycle(pictures):
            if request.stall(0.1):
                return None
            request.send_frames([picture[:, : camera.width].copy()])

    def state():
        time.sleep(0.05)
        return served.ask("/api/state").json["cameras"][0]

    def restart(width):
        camera.width = width
        os.kill(workers(served)[0], signal.SIGKILL)
        wait_until(lambda: state()["trouble"])

    with serving(answer) as host:
        (tmp_path / "site.toml").write_text(
            f'web.listen = "127.0.0.1:{(web := free_port())}"\n'
            f'[cameras.door]\nsource = "http://{host}/door"\nlines.path = "80,10,80,180"'
        )
        with Served(tmp_path, web) as served:
            served.wait_until_observed()
            restart(120)
            wait_until(lambda: state()["observed"] and not time.sleep(1), 60)
            wait_until(lambda: state()["size"] == [160, 192])
            restart(64)
            wait_until(lambda: "wholly outside" in state()["trouble"], 60)
            unseen, before = time.time(), state()["today"]
            time.sleep(1.5)
            camera.width = 160
            wait_until(lambda: state()["observed"] and state()["today"] != before, 60)
    query = "SELECT * FROM observed WHERE ? BETWEEN start AND stop"
    assert rows(tmp_path / "counts.db", query, unseen + 0.5) == []


def test_a_worker_tells_each_new_reason_why_its_camera_is_lost(tmp_path):
    camera, sent = Camera(name="door", source="door.mp4"), []
    worker = Worker(camera, tmp_path, sent.append, Update("door"))
    for reason in (reasons := ["Connection refused", "401 Unauthorized"]):
        worker.write(Gap("door", reason, 0, datetime.now(UTC)))
    assert [update.trouble for update in sent if isinstance(update, Update)] == reasons


@pytest.mark.parametrize(("seconds", "trouble"), [(1, None), (20, "no frame"), (400, "hangs")])
def test_a_worker_says_when_its_tracker_stands_still(tmp_path, seconds, trouble):
    camera, sent = Camera(name="door", source="door.mp4"), []
    worker = Worker(camera, tmp_path, sent.append, Update("door"))
    worker._trouble, worker._seen = None, time.monotonic() - seconds
    worker.update()
    assert trouble in sent[-1].trouble if trouble else not sent[-1].trouble


def test_stopping_says_how_many_events_the_disk_did_not_take(tmp_path, pedhog, monkeypatch):
    def run(service, stop):
        service.state.store._database.execute("PRAGMA query_only = ON")
        clock = datetime.fromtimestamp(time.monotonic(), UTC)
        events = [Event("door", 0, 0, clock, "in", track, "path") for track in range(3)]
        service.state.add([Update("door", events)])

    monkeypatch.setattr(Service, "run", run)
    (tmp_path / "site.toml").write_text(
        f'web.listen = "127.0.0.1:{free_port()}"\ncameras.door.source = "door.mp4"'
    )
    result = pedhog("serve", "site.toml")
    assert (result.status, "3 events were lost" in result.err) == (1, True)
