"""When a camera is in doubt. Dark discs stand for people whom the model does not know."""

import json
import threading
from itertools import count, groupby
from pathlib import Path

import cv2
import numpy as np
import pytest

from detector.base.shapes import Shapes
from detector.counting.doubt import DoubtWatch, Memory
from detector.counting.passings import Passing, PassingFinder, Sight
from detector.counting.site import Camera
from detector.counting.track import TrackingRun
from detector.io.media.frames import Picture
from detector.service.messages import Answer, Photo, Update
from detector.service.worker import Worker
from detector.tracking.views import SIZE, change_between, view_of
from tests.io.media.videos import make_video, serving

LINE = "80,70,80,120"


def floor(seed=0):
    noise = np.random.default_rng(seed).normal(0, 1, (120, 160))
    return 130 + 60 * cv2.GaussianBlur(noise, (0, 0), 1.5) + np.linspace(-30, 30, 160)


def grey(levels):
    return np.clip(levels, 0, 255).astype(np.uint8)


def film(path, *stretches):
    """Each stretch is its seconds, its floor, and the row in which a disc passes every 2 s."""
    pictures = []
    for seconds, levels, row in stretches:
        for number in range(5 * seconds):
            picture = np.dstack([grey(levels)] * 3)
            pictures.append(cv2.circle(picture, (20 * (number % 10) - 30, row), 12, (9,) * 3, -1))
    return make_video(path, range(0, 200 * len(pictures), 200), pictures=pictures)


def doubts_in(clip, watch=None, **keys):
    """The model finds nobody, at this threshold."""
    camera = Camera(source=str(clip), online=True, threshold=20, **keys)
    frames = TrackingRun([camera], watch=watch).frames()
    return [doubt for doubt, _ in groupby(frame.doubt for frame in frames)]


@pytest.fixture(scope="module")
def passing(tmp_path_factory):
    return film(tmp_path_factory.mktemp("doubt") / "passing.mp4", (12, floor(), 95))


@pytest.mark.parametrize(
    ("keys", "is_doubted"),
    [
        ({"lines": {"a": LINE}}, True),
        ({"zones": {"a": "60,70,120,70,120,120,60,120"}}, True),
        ({}, True),
        ({"lines": {"a": "80,0,80,60"}}, False),
        ({"lines": {"a": LINE}, "ignore": ["0,70,160,70,160,120,0,120"]}, False),
    ],
)
def test_only_what_passes_the_shapes_without_a_box_raises_doubt(passing, keys, is_doubted):
    assert doubts_in(passing, **keys) == [None, "missed"][: 1 + is_doubted]


@pytest.mark.parametrize("name", ["tracks.jsonl", "tracks.csv"])
def test_count_finds_the_doubt_that_track_had(passing, pedhog, name):
    options = "--line", f"a={LINE}", "--events"
    pedhog("track", passing, "--no-learn", "--threshold", 20, "--out", name, *options, "a.jsonl")
    result = pedhog("count", name, *options, "b.jsonl")
    assert "without being counted" in result.out + result.err
    first, second = (Path(f"{each}.jsonl").read_text().splitlines() for each in "ab")
    assert first[0] == second[0] and json.loads(second[-1])["event"] == "doubt_end"


def shifted(levels, across, degrees=0):
    warp = cv2.getRotationMatrix2D((80, 60), degrees, 1)
    warp[0, 2] += across
    return cv2.warpAffine(levels, warp, (160, 120), borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda levels: 1.5 * levels, "none"),
        (lambda levels: 0.5 * levels, "none"),
        (lambda levels: levels + 60 * (np.arange(160) > 70), "none"),
        (lambda levels: shifted(levels, 1.5), "none"),
        (lambda levels: 0.1 * levels, "dark"),
        (lambda levels: shifted(levels, 8), "moved"),
        (lambda levels: shifted(levels, 0, 12), "moved"),
        (lambda levels: levels[::-1, ::-1], "moved"),
        (lambda levels: 0.25 * levels + 150, "fogged"),
        (lambda levels: cv2.GaussianBlur(levels, (0, 0), 4), "fogged"),
    ],
)
def test_light_is_told_from_a_move_and_from_fog(seed, change, expected):
    before, after = view_of(grey(floor(seed))), view_of(grey(change(floor(seed))))
    assert change_between(before, after) == expected


def test_a_move_and_fog_are_doubted_for_as_long_as_they_last_and_light_is_not(tmp_path):
    views = floor(), 1.5 * floor(), floor()[::-1, ::-1], floor(), 0.2 * floor() + 150, floor()
    clip = film(tmp_path / "a.mp4", *((26, view, 30) for view in views))
    assert doubts_in(clip, lines={"a": "80,55,80,65"}) == [None, "moved", None, "fogged", None]


def test_a_move_between_two_runs_is_noticed_and_lasts_until_the_lines_are_checked(tmp_path):
    watch = DoubtWatch(Memory(view=view_of(grey(floor(1))).tobytes().hex()))
    clip = film(tmp_path / "a.mp4", (20, floor(), 30))
    assert doubts_in(clip, watch, lines={"a": LINE}) == [None, "moved"] and watch.memory.home
    watch.lines_are_right(were_changed=False)
    assert (watch.doubt, watch.memory.home) == (None, "")


def states(watch, are_boxed, side=30):
    """After each passing. They are 5 s apart, and a person's box is a square of 30 px."""
    picture, found = Picture(np.zeros((*SIZE, 3), np.uint8)), []
    for number, is_boxed in enumerate(are_boxed):
        (sight := Sight()).see(picture, box := np.array([0, 0, side, side]))
        watch._weigh(Passing(box, 900 * is_boxed), 5 * number, sight)
        found.append(watch.doubt)
    return found


@pytest.mark.parametrize("seed", range(3))
def test_it_notices_soon_after_a_long_run_and_does_not_flicker(seed):
    chances = np.repeat([0.95, 0.3, 0.97], [2000, 300, 300])
    found = states(DoubtWatch(), np.random.default_rng(seed).random(len(chances)) < chances)
    assert [doubt for doubt, _ in groupby(found)] == [None, "missed", None]
    assert 2000 < found.index("missed") < 2000 + 120 / 5


@pytest.mark.parametrize(("side", "expected"), [(8, None), (40, "missed"), (80, None)])
def test_what_is_much_smaller_or_larger_than_people_raises_none(side, expected):
    assert states(DoubtWatch(), [True] * 5 + [False] * 30, side)[-1] == expected


@pytest.mark.parametrize("line", ["a=45,0,45,120", "a=130,0,130,120"])
def test_what_passes_is_pictured_where_the_edge_cuts_it_least(line):
    finder, shapes, sights = PassingFinder(), Shapes.parse(line, ()), []
    for step in range(8):
        picture = Picture(np.full((160, 160, 3), step, np.uint8))
        box = np.array([[20.0 * step, 60, min(20 * step + 40, 160), 100]])
        told = finder.update(box, np.empty((0, 4)), step / 5, shapes, "centre", picture, 1)
        sights += [sight.kept() for _, sight in told]
    assert [sight.square.mean() for sight in sights] == [3]


def test_a_no_ends_the_doubt_across_a_restart_until_it_is_taken_back(
    passing, tmp_path, monkeypatch
):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    camera, sent = Camera(name="a", source=str(passing), threshold=20, lines={"a": LINE}), []

    def run(worker):
        worker._run_once()
        worker.update()
        return sent[-1]

    last = run(worker := Worker(camera, tmp_path, sent.append, Update("a")))
    assert last.doubt and last.answers == ["yes", "no"]
    worker.answer(Photo("a", "question"))
    assert cv2.imdecode(np.frombuffer(sent[-1].jpeg, np.uint8), 1).shape[0] >= 160
    worker.answer(Answer("a", "no"))
    worker.update()
    last, sent[:] = sent[-1], []
    worker = Worker(camera, tmp_path, sent.append, last)
    assert run(worker).answers == ["again"]
    assert not any(each.doubt for each in sent)
    worker.answer(Answer("a", "again"))
    assert run(worker).answers == ["yes", "no"]


def test_the_time_in_which_the_tracker_stands_still_is_not_observed():
    is_stalled, is_over = threading.Event(), threading.Event()

    def camera(request, connection):
        request.start_camera()
        missed = 0
        for number in count():
            request.send_frames([np.dstack([grey(floor(number))] * 3)])
            if (missed := missed + is_stalled.is_set()) == 35:
                is_over.set()
            if request.stall(0.1):
                return

    with serving(camera) as host:
        run = TrackingRun([Camera(source=f"http://{host}/door")])
        for frame in run.frames():
            if is_stalled.is_set():
                break
            is_stalled.set()
            assert is_over.wait(60) and frame.clock
    assert run.counters[0].unobserved > 2
