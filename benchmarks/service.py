"""`pedhog serve` under load, over time, and when it is killed.

    python -m benchmarks.service cameras DATA [--cameras 8] [--seconds 60]
    python -m benchmarks.service memory [--minutes 60]
    python -m benchmarks.service kills [--kills 20] [--seed 0]

Run it from the repository's root, on Linux. It starts Mosquitto and MediaMTX on loopback.
"""

import argparse
import os
import random
import re
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import detector
from benchmarks.common import table
from detector.io.media.frames import Selection
from detector.io.media.video import read_video
from tests.io.media.cameras import free_port, rtsp_server, wait_until
from tests.service import sites
from tests.service.sites import Served, broker, replaying, rows, subscriber

LINES = {f"x{share}": f"{share}%,0%,{share}%,100%" for share in (30, 50, 70)}
RATE, EMPTY_SECONDS = 25, 5
TOTALS = """SELECT 'pedhog/' || camera || '/path/' || iif(direction > 0, 'in', 'out'), count(*)
    FROM crossings JOIN shapes ON shape = id GROUP BY 1"""
DOUBLED = """SELECT count(*) FROM crossings a JOIN crossings b USING (shape, track, direction)
    WHERE b.time > a.time AND b.time < a.time + 0.5"""
OVERLAP = "SELECT total(max(min(stop, ?2) - max(start, ?1), 0)) FROM observed"


class Site:
    """A site file of RTSP cameras, with their server and a broker."""

    def __init__(self, folder: Path, cameras: int, shapes: str) -> None:
        self.folder, self.store = folder, folder / "counts.db"
        self.web, self.mqtt, self.rtsp = free_port(), free_port(), free_port()
        self.urls = {f"c{n}": f"rtsp://127.0.0.1:{self.rtsp}/c{n}" for n in range(cameras)}
        text = f'web.listen = "127.0.0.1:{self.web}"\nmqtt.url = "mqtt://127.0.0.1:{self.mqtt}"\n'
        text += "".join(
            f'[cameras.{n}]\nsource = "{url}"\n{shapes}' for n, url in self.urls.items()
        )
        (folder / "site.toml").write_text(text)

    @contextmanager
    def servers(self) -> Iterator[ExitStack]:
        with rtsp_server(self.folder, self.rtsp), ExitStack() as stack:
            stack.enter_context(broker(self.folder, self.mqtt))
            yield stack


def family(pid: int) -> list[int]:
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for task in tasks for child in task.read_text().split())]


def usage(served: Served) -> Counter[str]:
    """Of all its processes together. `Rss` counts shared libraries once for each, `Pss` once."""
    used: Counter[str] = Counter()
    for folder in (Path(f"/proc/{pid}") for pid in family(served.process.pid)):
        for key, size in re.findall(
            r"^(Rss|Pss): +(\d+)", (folder / "smaps_rollup").read_text(), re.M
        ):
            used[key] += int(size) // 1024
        used["ticks"] += sum(
            map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:13])
        )
        used["threads"] += len(list((folder / "task").iterdir()))
        used["files"] += len(list((folder / "fd").iterdir()))
    metrics = served.ask("/metrics").text
    for key, count in re.findall(r"^pedhog_(frames|late_frames)_total\S* (\S+)", metrics, re.M):
        used[key] += round(float(count))
    return used


def cameras(folder: Path, data: Path, count: int, seconds: int) -> None:
    """Each camera plays TUD-Stadtmitte, or its mirror image, to and fro between empty scenes.

    The cores are measured while people are in view.
    """
    video = next((data / "video/tud-stadtmitte").glob("*.mp4"))
    frames = [picture.rgb for _, picture in read_video(video, Selection())]
    frames += frames[-2:0:-1]
    empty = [np.median(frames[::10], axis=0).astype(np.uint8)] * (EMPTY_SECONDS * RATE)
    site = Site(folder, count, "".join(f'lines.{name} = "{at}"\n' for name, at in LINES.items()))
    expected = {}
    for number, name in enumerate(site.urls):
        first = len(frames) * number // count
        shown = [*empty, *islice(cycle(frames), first, first + seconds * RATE), *empty]
        pictures = (cv2.flip(each, 1) if number % 2 else each for each in shown)
        clip = sites.write_clip(folder / f"{name}.mp4", pictures, RATE)
        lines, events = [f"{line}={at}" for line, at in LINES.items()], folder / f"{name}.jsonl"
        deque(detector.track(clip, online=True, threads=1, line=lines, events=events), maxlen=0)
        expected[name] = len(events.read_text().splitlines())
    del frames, shown
    go, two_cores = threading.Event(), sorted(os.sched_getaffinity(0))[:2]
    with site.servers() as stack:
        for name, url in site.urls.items():
            stack.enter_context(replaying(url, folder / f"{name}.mp4", go))
        with Served(
            folder, site.web, before=f"import os; os.sched_setaffinity(0, {two_cores})"
        ) as served:
            served.wait_until_observed()
            go.set()
            time.sleep(EMPTY_SECONDS + 1)
            began, before, peak = time.monotonic(), usage(served), Counter[str]()
            while (left := began + seconds - 1 - time.monotonic()) > 0:
                time.sleep(min(left, 5))
                peak |= (after := usage(served))
            elapsed = time.monotonic() - began
            time.sleep(EMPTY_SECONDS)
    query = "SELECT camera, count(*) FROM crossings JOIN shapes ON shape = id GROUP BY camera"
    counted = Counter(dict(rows(site.store, query)))
    for name, crossings in expected.items():
        print(f"{name}: {counted[name]} crossings, and {crossings} by track --online")
    total = sum(expected.values())
    errors = sum(abs(counted[name] - crossings) for name, crossings in expected.items())
    cores = (after["ticks"] - before["ticks"]) / os.sysconf("SC_CLK_TCK") / elapsed
    rate = (after["frames"] - before["frames"]) / elapsed / count
    figures = {
        "Cameras": count,
        "Frames a second": f"{rate:.1f} of {RATE}",
        "Late frames": after["late_frames"] - before["late_frames"],
        "Busy cores": f"{cores:.2f}",
        "Peak MB": peak["Rss"],
        "Crossings": total,
        "Off from `track --online`": f"{errors / total:.1%}",
    }
    table(figures, [figures.values()])


def noisy_clip(folder: Path) -> Path:
    """Two minutes of the same few walkers, of which no frame repeats, as from a real sensor."""
    chance = np.random.default_rng(0)
    noisy = (cv2.add(f, chance.integers(0, 6, f.shape, np.uint8)) for f in sites.walkers() * 60)
    return sites.write_clip(folder / "walkers.mp4", noisy)


def memory(folder: Path, minutes: int) -> None:
    """The page is open throughout, and one of two cameras is lost three times a minute."""
    site, clip = Site(folder, 2, sites.SHAPES), noisy_clip(folder)
    steady, flaky = site.urls.values()
    with site.servers(), replaying(steady, clip), Served(folder, site.web) as served:
        began = time.monotonic()
        for third in range(1, 3 * minutes + 1):
            with replaying(flaky, clip):
                served.ask("/api/week")
                while time.monotonic() - began < 20 * third:
                    for path in "state", "picture/c0", "picture/c1":
                        served.ask(f"/api/{path}")
                    time.sleep(2)
                if third % 15 == 0 or third in (3, 3 * minutes):
                    used, returns = usage(served), served.log.read_text().count("connected after")
                    print(
                        f"after {third // 3} min: {used['Rss']} MB, {used['threads']} threads, "
                        f"{used['files']} open files, {used['frames']:,} frames, "
                        f"{value(site, 'SELECT count(*) FROM crossings'):,} crossings, "
                        f"{returns} reconnections",
                        flush=True,
                    )


def kills(folder: Path, count: int, seed: int) -> None:
    """Between kills, the broker and a camera are stopped in turn, and then started again."""
    site, clip = Site(folder, 2, sites.SHAPES), noisy_clip(folder)
    steady, flaky = site.urls.values()
    chance, downtimes, parts = random.Random(seed), [], [ExitStack(), ExitStack()]
    starts = [lambda: broker(folder, site.mqtt), lambda: replaying(flaky, clip)]
    with rtsp_server(folder, site.rtsp), replaying(steady, clip), parts[0], parts[1]:
        for part, start in zip(parts, starts, strict=True):
            part.enter_context(start())
        with subscriber(site.mqtt) as heard:
            for number in range(count):
                with Served(folder, site.web) as served:
                    if downtimes:
                        downtimes[-1].append(time.time())
                    if number % 5 != 4:  # and else it is killed while it starts
                        served.wait_until_observed()
                        time.sleep(chance.uniform(0, 3))
                        parts[number % 2].close()
                        time.sleep(chance.uniform(0, 2))
                        parts[number % 2].enter_context(starts[number % 2]())
                    time.sleep(chance.uniform(0, 4))
                    workers = family(served.process.pid)[1:]
                downtimes.append([time.time()])
                wait_until(lambda: not any(map(is_alive, workers)))  # noqa: B023
            with Served(folder, site.web) as served:
                downtimes[-1].append(time.time())
                served.wait_until_observed()
                served.process.terminate()
                served.process.wait()
            wait_until(lambda: heard.last["pedhog/status"] == "offline")
    events = [event for event in heard.events if "name" in event]
    totals = dict(rows(site.store, TOTALS))
    findings = {
        "events heard": len(events),
        "of them not stored once": sum(not sites.is_stored(site.store, each) for each in events),
        "crossings doubled": value(site, DOUBLED),
        "visits open": value(site, "SELECT count(*) FROM visits WHERE seconds IS NULL"),
        "s of downtime observed": sum(value(site, OVERLAP, *each) for each in downtimes),
        f"of {len(totals)} totals right": sum(heard.last[t] == str(n) for t, n in totals.items()),
        "by SQLite's check": value(site, "PRAGMA integrity_check"),
    }
    print(f"{count} kills:", "; ".join(f"{found} {what}" for what, found in findings.items()))


def value(site: Site, query: str, *values: float) -> Any:
    return rows(site.store, query, *values)[0][0]


def is_alive(pid: int) -> bool:
    with suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    parts = {part: commands.add_parser(part.__name__) for part in (cameras, memory, kills)}
    parts[cameras].add_argument("data", type=Path)
    parts[cameras].add_argument("--cameras", dest="count", type=int, default=8)
    parts[cameras].add_argument("--seconds", type=int, default=60)
    parts[memory].add_argument("--minutes", type=int, default=60)
    parts[kills].add_argument("--kills", dest="count", type=int, default=20)
    parts[kills].add_argument("--seed", type=int, default=0)
    for part, command in parts.items():
        command.set_defaults(part=part)
    arguments = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        arguments.pop("part")(Path(folder), **arguments)


if __name__ == "__main__":
    main()
