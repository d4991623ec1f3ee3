"""Whether `pedhog serve` notices that it is wrong and mends itself, and else stays calm.

    python -m benchmarks.doubt door DATA                 seen from straight above, and answered once
    python -m benchmarks.doubt hall DATA [--minutes 10]  turned by 180 degrees after so long
    python -m benchmarks.doubt hour DATA [--minutes 60]  PETS09, lost every four minutes

Run it from the repository's root, on Linux with FFmpeg. It starts Mosquitto and MediaMTX on
loopback. Each site file has nothing but a source and lines.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import detector
from benchmarks.service import LINES, Site, usage, value
from tests.service.sites import Served, is_stored, rows, subscriber

FFMPEG = ["ffmpeg", "-v", "error", "-nostdin"]
X264 = ["-an", "-c:v", "libx264", "-preset", "veryfast", "-tune", "zerolatency", "-g", "30"]
X264 += ["-pix_fmt", "yuv420p", "-threads", "1"]
HALL_SECONDS, PETS_RATE = 20.7, 7
CROSSINGS = """SELECT total(direction > 0), total(direction < 0) FROM crossings
    WHERE time >= ? AND time < ?"""


def encoded(video: Path, out: Path, filters: str) -> Path:
    subprocess.run([*FFMPEG, "-i", video, "-vf", filters, *X264, out], check=True)
    return out


def joined(out: Path, clips: list[Path]) -> Path:
    (listed := out.with_suffix(".txt")).write_text("".join(f"file {c.name}\n" for c in clips))
    subprocess.run([*FFMPEG, "-f", "concat", "-i", listed, "-c", "copy", out], check=True)
    return out


@contextmanager
def playing(site: Site, clip: Path) -> Iterator[subprocess.Popen[bytes]]:
    rtsp = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", site.urls["c0"]]
    with subprocess.Popen([*FFMPEG, "-re", "-i", clip, *rtsp]) as process:
        try:
            yield process
        finally:
            process.kill()


class Owner:
    """Reads the page every second, prints what changes, and says yes to any question."""

    def __init__(self, site: Site, served: Served) -> None:
        self._site, self._served, self.began = site, served, time.time()
        self._last: dict[str, Any] = {}

    def wait(self, until: Callable[[dict[str, Any]], Any], seconds: float = 900) -> None:
        for _ in range(round(seconds)):
            (camera,) = self._served.ask("/api/state").json["cameras"]
            shown = {key: camera[key] for key in ("observed", "doubt", "question", "check_lines")}
            shown["learning"] = camera["learning"].partition(" It has seen")[0]
            shown["healthz"] = self._served.ask("/healthz").status
            if news := {key: now for key, now in shown.items() if now != self._last.get(key)}:
                print(f"{time.time() - self.began:5.0f} s: {news}", flush=True)
            if shown["question"]:
                self._served.ask("/api/answer/c0", {"answer": "yes"})
            self._last = shown
            if until(camera):
                return
            time.sleep(1)
        raise SystemExit("It has waited in vain.")

    def count(self, passes: int, seconds: float) -> None:
        """In the last so many passes of the clip."""
        starts = (time.time() - 3 - seconds * (number + 1) for number in reversed(range(passes)))
        counts = (rows(self._site.store, CROSSINGS, at, at + seconds)[0] for at in starts)
        print("In and out, by pass:", ", ".join("{:.0f} and {:.0f}".format(*c) for c in counts))

    def count_once_mended(self, passes: int, seconds: float) -> None:
        self.wait(lambda camera: camera["doubt"])
        self.wait(lambda camera: camera["observed"] and not camera["doubt"])
        end = time.time() + passes * seconds + 3
        self.wait(lambda camera: time.time() > end)
        self.count(passes, seconds)


def door(folder: Path, data: Path, minutes: float) -> None:
    clip = encoded(data / "cameras/door/video.avi", folder / "door.mp4", "fps=15,trim=0:60")
    site = Site(folder, 1, 'lines.door = "0,120,320,120"\n')
    stream = joined(folder / "stream.mp4", [clip] * 30)
    with site.servers(), playing(site, stream), Served(folder, site.web) as served:
        Owner(site, served).count_once_mended(3, 60)


def hall(folder: Path, data: Path, minutes: float) -> None:
    video, passes = data / "cameras/hall/video.mp4", round(60 * minutes / HALL_SECONDS)
    upright = encoded(video, folder / "upright.mp4", "null")
    turned = encoded(video, folder / "turned.mp4", "hflip,vflip")
    site = Site(folder, 1, 'lines.middle = "0%,50%,100%,50%"\n')
    stream = joined(folder / "stream.mp4", [upright] * passes + [turned] * 60)
    with site.servers(), playing(site, stream):
        turn = time.time() + passes * HALL_SECONDS
        with Served(folder, site.web) as served:
            (owner := Owner(site, served)).wait(lambda camera: time.time() > turn, 120 * minutes)
            owner.count(4, HALL_SECONDS)
            print("It is turned now, which swaps in and out.")
            owner.began = turn
            owner.count_once_mended(6, HALL_SECONDS)


def hour(folder: Path, data: Path, minutes: float) -> None:
    """Each time that the camera returns, it shows an empty scene for 20 s, and PETS09 twice."""
    video = data / "video/pets09-s2l1/video.mp4"
    still = "framestep=26,tmedian=radius=15,trim=end_frame=1,loop=139:1,setpts=N/7/TB,fps=7"
    empty = encoded(video, folder / "empty.mp4", still)
    pets = encoded(video, folder / "pets.mp4", "null")
    stream = joined(folder / "stream.mp4", [empty, pets, pets])
    lines, events = [f"{name}={at}" for name, at in LINES.items()], folder / "events.jsonl"
    tracked = detector.track(stream, online=True, threads=1, line=lines, events=events)
    frames, expected = sum(1 for _ in tracked), events.read_text().count('"name"')
    site = Site(folder, 1, "".join(f'lines.{name} = "{at}"\n' for name, at in LINES.items()))
    with site.servers(), subscriber(site.mqtt) as heard, Served(folder, site.web) as served:
        owner = Owner(site, served)
        for plays in count(1):
            with playing(site, stream) as camera:
                owner.wait(lambda _: camera.poll() is not None)
            time.sleep(10)
            used, stored = usage(served), value(site, "SELECT count(*) FROM crossings")
            observed = value(site, "SELECT total(stop - start) FROM observed") / len(LINES)
            published = [event for event in heard.events if "name" in event]
            print(
                f"After {(time.time() - owner.began) / 60:.0f} min and {plays} connections: "
                f"{used['frames']:,} frames of {plays * frames:,} sent and "
                f"{observed * PETS_RATE:,.0f} while connected; {used['Rss']} MB; "
                f"{sum(event['event'] == 'doubt' for event in heard.events)} doubts; "
                f"{stored:,} crossings stored, {len(published):,} published, of which "
                f"{sum(is_stored(site.store, each) for each in published):,} are stored once; "
                f"{plays * expected:,} by track --online",
                flush=True,
            )
            if time.time() > owner.began + 60 * minutes:
                return


def main() -> None:
    parts = {part.__name__: part for part in (door, hall, hour)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        minutes = given.minutes or (60 if given.part == "hour" else 10)
        parts[given.part](Path(folder), given.data, minutes)


if __name__ == "__main__":
    main()
