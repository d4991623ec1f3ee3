"""`pedhog detect` on video: its throughput against the best possible, and its memory over an hour.

    python benchmarks/video.py DATA_FOLDER [--minutes 60] [--threads N]

The video is TUD-Stadtmitte as H.264, repeated. Memory is read from /proc, so this needs Linux.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import av

from detector.detector import Detector
from detector.files.folders import find_images
from detector.media.frames import Moment, Selection
from detector.media.images import read_image
from detector.media.video import read_video
from detector.media.video_writer import write_video
from detector.runtime.workers import thread_count

RATE = 25
TIMED_FRAMES = 1500
WARM_UP_FRAMES = 50
TURNS = 3
COMMAND = [sys.executable, "-c", "from detector.cli.main import run; run()", "detect"]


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


def seconds_per_frame(clip: Path) -> tuple[float, float]:
    """Of decoding alone and of detection alone, on one thread."""
    finder = Detector(threads=1)
    began = time.perf_counter()
    count = len([picture.rgb.shape for _, picture in read_video(clip, Selection())])
    decoding = (time.perf_counter() - began) / count
    frames = [picture.rgb for _, picture in read_video(clip, Selection())]
    finder.detect(frames[0])
    began = time.perf_counter()
    for pixels in frames:
        finder.detect(pixels)
    return decoding, (time.perf_counter() - began) / count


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


def report_throughput(clip: Path, video: Path, threads: int) -> None:
    repeat(clip, video, TIMED_FRAMES)
    turns = []
    for _ in range(TURNS):
        decoding, detection = seconds_per_frame(clip)
        reached, _ = run_command(video, "--threads", str(threads))
        possible = threads / (decoding + detection)
        turns.append((decoding * 1000, detection * 1000, possible, reached, reached / possible))
    decoding, detection, possible, reached, share = map(statistics.median, zip(*turns, strict=True))
    print(f"Decoding {decoding:.2f} ms and detection {detection:.2f} ms a frame, on one thread")
    print(f"{threads} threads allow {possible:.0f} frames a second")
    print(f"pedhog detect reaches {reached:.0f}: {share:.0%} (medians of {TURNS} turns)")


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
    parser.add_argument("--minutes", type=int, default=60, help="of video for the memory run, or 0")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--draw", action="store_true", help="also draw in the memory run")
    arguments = parser.parse_args()
    threads = thread_count(arguments.threads)
    with tempfile.TemporaryDirectory() as scratch:
        clip, video = Path(scratch, "clip.mp4"), Path(scratch, "video.mp4")
        encode(arguments.data / "tud-stadtmitte" / "img1", clip)
        report_throughput(clip, video, threads)
        if arguments.minutes:
            drawing = ["--draw", f"{scratch}/drawn"] if arguments.draw else []
            report_memory(clip, video, arguments.minutes, "--threads", str(threads), *drawing)


if __name__ == "__main__":
    main()
