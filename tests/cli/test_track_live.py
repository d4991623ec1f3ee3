"""`pedhog track` on two cameras, through an outage, a kill and a restart."""

import csv
import threading
from itertools import count
from pathlib import Path

from tests.cli.detecting import parsed, person, running
from tests.cli.test_detect_live import frame_sizes, logged
from tests.io.media.cameras import wait_until
from tests.io.media.videos import serving


def ids(records):
    return {detection["id"] for record in records for detection in record["detections"]}


def test_an_outage_and_a_kill_lose_nothing_and_ids_go_on(pedhog):
    door_is_down = threading.Event()
    pictures = [person(shift) for shift in (*range(12), *range(12, 0, -1))]

    def cameras(request, connection):
        def is_down():
            return request.path == "/door" and door_is_down.is_set()

        if is_down():
            return request.send_error(503)
        request.start_camera()
        for number in count():
            if request.stall(0.05) or is_down():
                return None
            request.send_frames([pictures[number % len(pictures)]])

    def outages(source):
        """A busy machine may add gaps of its own, in which the tracker stood still."""
        gaps = logged("e.jsonl", event="gap", source=source)
        return [gap for gap in gaps if gap["reason"] != "no frames were recorded"]

    def unobserved(source):
        rows = csv.DictReader(Path("c.csv").read_text().splitlines())
        # A first frame just before a full second also rounds to 0.0, but that row has counts.
        empty = (source, "0.0", "")
        return [r for r in rows if (r["source"], r["observed_seconds"], r["visits"]) == empty]

    with serving(cameras) as host:
        door, yard = f"http://{host}/door", f"http://{host}/yard"
        call = ("track", door, yard, "--threads", 1, "--interval", 1, "--draw", "out")
        call += ("--out", "r.jsonl", "--events", "e.jsonl", "--counts", "c.csv")
        with running(*call) as process:
            wait_until(lambda: ids(logged(source=door)) and ids(logged(source=yard)), 240)
            assert "another run is writing" in pedhog(*call).err
            door_is_down.set()
            gap = wait_until(lambda: outages(door))[0]
            before_outage, meanwhile = ids(logged(source=door)), logged(source=yard)[-1]["time"]
            wait_until(lambda: logged(source=yard)[-1]["time"] > meanwhile + 2.5)
            door_is_down.clear()
            wait_until(lambda: ids(logged(source=door)) - before_outage and unobserved(door))
            process.kill()
        earlier, counts = logged(), Path("c.csv").read_text()
        assert not outages(yard)
        (recording,) = Path("out").glob("*yard*")
        assert pedhog(*call, "--end", 1.5).status == 0

    records = parsed(Path("r.jsonl").read_text())
    assert records[: len(earlier)] == earlier
    assert not ids(r for r in logged(source=door) if r["time"] > gap["time"] + 2) & before_outage
    for source in (door, yard):
        new = ids(record for record in records[len(earlier) :] if record["source"] == source)
        assert min(new) > max(ids(record for record in earlier if record["source"] == source))
    assert Path("c.csv").read_text().startswith(counts)
    assert Path("c.csv").read_text().count("observed_seconds") == 1
    assert frame_sizes(recording)
