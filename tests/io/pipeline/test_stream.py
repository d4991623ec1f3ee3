from pathlib import Path

import pytest

from detector import Detector, PedhogError
from tests.cli.detecting import make_clip, make_photos, parsed, person


@pytest.mark.parametrize("threads", [1, 2])
def test_it_gives_the_commands_records_with_their_pixels(pedhog, threads):
    make_photos("photos/a.png", "photos/b.png")
    clip = make_clip("a.mp4")
    finder = Detector(threads=threads)
    frames = list(finder.stream([Path("photos"), clip], start=0.2, end=1, every=3))
    records = parsed(pedhog("detect", "photos", clip, "--start", 0.2, "--end", 1, "--every", 3).out)
    assert [frame.record().to_json() for frame in frames] == records
    assert [(frame.index, frame.time) for frame in frames[1:4]] == [
        (None, None),
        (2, 0.2),
        (5, 0.5),
    ]
    assert (frames[1].image == person(1)).all()
    for frame in frames:
        assert frame.detections.boxes.tolist() == finder.detect(frame.image).boxes.tolist() != []


def test_a_failure_is_raised_after_the_frames_before_it(pedhog):
    frames = Detector().stream([make_clip("a.mp4", [0]), "gone.mp4"])
    assert next(frames).index == 0
    with pytest.raises(PedhogError, match=r"gone\.mp4: no such file"):
        next(frames)


def test_detect_points_to_stream_for_video(pedhog):
    for source in (make_clip("a.mp4", [0]), "rtsp://ann:sesame@127.0.0.1:1/"):
        with pytest.raises(PedhogError, match=r"Detector\.stream") as raised:
            Detector().detect(source)
        assert "sesame" not in str(raised.value)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: Detector(None), "model"),
        (lambda: Detector(preset=["fast"]), "preset"),
        (lambda: Detector(threshold="1"), "threshold"),
        (lambda: Detector(min_height="60"), "min_height"),
        (lambda: Detector(max_height=[60]), "max_height"),
        (lambda: Detector(threads=1.5), "threads"),
        (lambda: Detector().detect(None), "image"),
        (lambda: Detector().detect(b"a.jpg"), "image"),
        (lambda: Detector().detect(person(), channels=3), "channels"),
        (lambda: Detector().stream(0), "camera:N"),
        (lambda: Detector().stream(person()), "source"),
        (lambda: Detector().stream("a.mp4", start="1"), "start"),
        (lambda: Detector().stream("a.mp4", end="1"), "end"),
        (lambda: Detector().stream("a.mp4", every=0), "every"),
        (lambda: Detector().stream("a.mp4", every=1.5), "every"),
        (lambda: Detector().stream("a.mp4", reconnect="never"), "reconnect"),
    ],
)
def test_a_wrong_argument_is_named_at_the_call(call, name):
    with pytest.raises(PedhogError, match=name):
        call()
