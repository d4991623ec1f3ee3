"""The memory of `pedhog detect` over an hour of video, for people from 96 px.

    python benchmarks/video.py DATA_FOLDER [--minutes 60] [--threads N]

The video is TUD-Stadtmitte as H.264, repeated. Memory is read from /proc, so this needs Linux.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av
from common import MIN_HEIGHT, PEDHOG

from detector.base.files.folders import find_images
from detector.base.runtime.workers import thread_count
from detector.io.media.frames import Moment
from detector.io.media.images import read_image
from detector.io.media.video_writer import write_video

RATE = 25
WARM_UP_FRAMES = 50
COMMAND = [*PEDHOG, "detect", "--min-height", str(MIN_HEIGHT)]


def encode(folder: Path, clip: Path) -> None:
    with write_video(clip) as add:
        for index, path in enumerate(find_images(folder)):
            add(Moment(index, index / RATE, 1 / RATE), read_image(path))


def repeat(clip: Path, video: Path, frames: int) -> None:
    """Loop the clip without encoding it again."""
    with av.open(str(clip)) as source, av.open(str(video), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux() if packet.size]
        for index, (content, is_keyframe) in enumerate(islice(cycle(packets), frames)):
            packet = av.Packet(content)
            packet.stream, packet.time_base = stream, Fraction(1, RATE)
            packet.pts, packet.dts, packet.duration = index, index, 1
            packet.is_keyframe = is_keyframe
            target.mux(packet)


def run_command(video: Path, *options: str) -> tuple[float, list[float]]:
    """Frames a second once started, and resident megabytes at each minute of the video."""
    command, megabytes = [*COMMAND, str(video), *options], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        for count, _ in enumerate(process.stdout, -WARM_UP_FRAMES):
            ended = time.perf_counter()
            if count == 0:
                began = ended
            if count % (60 * RATE) == 30 * RATE:
                status = Path(f"/proc/{process.pid}/status").read_text()
                megabytes.append(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024)
        if process.wait():
            sys.exit(process.stderr.read().decode())
    return count / (ended - began), megabytes


def report_memory(clip: Path, video: Path, minutes: int, *options: str) -> None:
    repeat(clip, video, minutes * 60 * RATE)
    _, megabytes = run_command(video, *options)
    print(
        f"Memory over {minutes} minutes of video: {megabytes[0]:.0f} MB in the first, "
        f"{megabytes[-1]:.0f} MB in the last, {max(megabytes):.0f} MB at most"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="laid out as datasets/README.md says")
    parser.add_argument("--minutes", type=int, default=60, help="of video")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--draw", action="store_true", help="also draw the boxes")
    arguments = parser.parse_args()
    threads = thread_count(arguments.threads)
    with tempfile.TemporaryDirectory() as scratch:
        clip, video = Path(scratch, "clip.mp4"), Path(scratch, "video.mp4")
        encode(arguments.data / "tud-stadtmitte" / "img1", clip)
        drawing = ["--draw", f"{scratch}/drawn"] if arguments.draw else []
        report_memory(clip, video, arguments.minutes, "--threads", str(threads), *drawing)


if __name__ == "__main__":
    main()
