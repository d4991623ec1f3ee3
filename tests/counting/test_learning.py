"""When `track` learns a camera, and how a live one is learned in the background."""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import detector
from detector.counting import live_learning
from detector.counting.doubt import DoubtWatch
from detector.counting.live_learning import LiveLearner
from detector.counting.site import Camera, read_site
from detector.counting.track import TrackingRun
from detector.detection.model.geometry import Geometry
from detector.io.media.frames import Picture
from detector.io.media.images import read_image
from detector.io.pipeline.frame import Frame
from detector.service.messages import Update
from detector.service.worker import Worker
from tests.io.media.cameras import wait_until
from tests.io.media.videos import PHOTO, make_video
from tests.service.sites import walkers, write_clip
from tests.training.adapting.scenes import Street

SIDEWAYS = Street(roll=90)
BUNDLED = detector.load_model()
LEARNED = replace(
    BUNDLED,
    geometry=Geometry((320, 240), 0.8, 0.9, 1.57, 2.7, shortest=40),
    training={"adapted": {"reason": "Learned.", "outcome": "refined", "boxes": 99}},
)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    streets = {"sideways": SIDEWAYS, "other": replace(SIDEWAYS, seed=1, stripes=1)}
    clips = {name: street.film(folder / f"{name}.mp4", 5.4) for name, street in streets.items()}
    # One figure of the sample photo, where the model is surest, passes a plain wall.
    photo = read_image(PHOTO)
    x0, y0, x1, y1 = detector.Detector().detect(photo).boxes[0].round().astype(int)
    pictures = np.full((27, 240, 320, 3), np.median(photo[y0:y1, x0:x1], axis=(0, 1)), np.uint8)
    figure = cv2.resize(photo[y0:y1, x0:x1], (52, 128))
    for number, picture in enumerate(pictures):
        picture[60:188, 20 + 9 * number :][:, :52] = figure
    return clips | {
        "level": make_video(folder / "level.mp4", range(0, 5400, 200), pictures=[*pictures])
    }


@pytest.fixture
def calls(monkeypatch):
    """Stands in for adapting, and keeps the times of each stretch that it was given."""
    calls = []

    def learn_camera(footage, options, progress):
        calls.append([[moment.time for moment, _ in frames] for _, frames in footage])
        return LEARNED

    monkeypatch.setattr("detector.training.adapting.run.learn_camera", learn_camera)
    return calls


def test_a_file_is_learned_only_if_the_model_does_not_suit(clips, calls, pedhog):
    assert "learning" not in pedhog("track", clips["level"], "--save-model", "m.npz").err
    assert not calls and detector.load_model("m.npz").geometry is None
    result = pedhog("track", clips["sideways"], "--save-model", "m.npz", "--out", "t.csv")
    assert result.status == 0 and "learning this view" in result.err and len(calls) == 1
    assert detector.load_model("m.npz").geometry == LEARNED.geometry
    assert ',"centre"' in Path("t.csv").read_text().splitlines()[1]


@pytest.mark.parametrize(
    "given",
    [{"learn": False}, {"online": True}, {"model": "pedestrian"}, {"camera": "moving"}, {"end": 3}],
)
def test_what_never_learns(clips, calls, given):
    detector.track(clips["sideways"], **given).close()
    assert not calls


def test_each_view_is_learned_once_from_the_chosen_times(clips, calls, tmp_path):
    (again := tmp_path / "again.mp4").write_bytes(clips["sideways"].read_bytes())
    files = [clips["sideways"], clips["other"], again]
    detector.track(files, start=1, end=3, from_motion=True).close()
    assert [len(stretches) for stretches in calls] == [2, 1]
    assert (calls[0][0][0], calls[0][0][-1]) == (1, 2.8)
    with pytest.raises(detector.PedhogError, match="several views"):
        detector.track(files, save_model=tmp_path / "m.npz")


@pytest.mark.parametrize(
    "options",
    [
        "--from-motion --no-learn",
        "--from-motion --model pedestrian",
        "--from-motion --online",
        "--save-model m.npz --no-learn",
        "--save-model m.npz --out m.npz --format jsonl",
    ],
)
def test_options_that_contradict_one_another_are_refused(clips, calls, pedhog, options):
    result = pedhog("track", clips["level"], *options.split())
    assert result.status == 2 and not calls and not Path("m.npz").exists()


def test_a_failure_of_learning_does_not_stop_tracking(clips, pedhog, monkeypatch):
    monkeypatch.setattr("detector.training.adapting.run.learn_camera", lambda *_: 1 / 0)
    result = pedhog("track", clips["sideways"], "--from-motion", "--end", 1)
    assert result.status == 0 and "learning failed" in result.err and "5 frames" in result.err


def test_a_site_keeps_what_it_learns_from_a_file(clips, calls, pedhog):
    Path("s.toml").write_text(
        f"[cameras.a]\nsource = '{clips['level']}'\nLearn = 'Motion'\nend = 1"
    )
    for options, times in (["--no-learn"], 0), ([], 1), ([], 1):
        assert pedhog("track", "--site", "s.toml", *options).status == 0
        assert (len(calls), Path("a.npz").exists()) == (times, bool(times))


@pytest.mark.parametrize(
    ("keys", "file"),
    [
        ("", "a.npz"),
        ("learn = true\nmodel = 'own.npz'", "own.npz"),
        ("learn = false", None),
        ("model = 'own.npz'", None),
        ("learn = true\nmodel = 'pedestrian'", None),
    ],
)
def test_which_cameras_of_a_site_learn(tmp_path, keys, file):
    camera = read_site(tmp_path / "s.toml", f"[cameras.a]\nsource = 'a'\n{keys}").cameras["a"]
    assert (camera.has_to_learn, camera.model_to_learn) == (bool(file), file and tmp_path / file)


def watch(learner, seconds, *, moving=False, people=0, suits=False, model=BUNDLED):
    check = SimpleNamespace(suits=suits, is_moving=moving)
    for number in range(round(5 * seconds)):
        frame = SimpleNamespace(
            picture=Picture(np.zeros((48, 64, 3), np.uint8)),
            record=SimpleNamespace(blind=None),
            observed=0.2,
            newcomers=people * (number == 0),
            present=Counter({None: people}),
        )
        learner.see(frame, SimpleNamespace(check=check, setup=SimpleNamespace(model=model)))


@pytest.fixture
def learner(tmp_path, monkeypatch):
    monkeypatch.setattr(live_learning, "PEOPLE", 3)
    monkeypatch.setattr(live_learning, "SECONDS", 5)
    learner = LiveLearner(
        Camera(learn=True), "door", DoubtWatch(), tmp_path / "door.npz", tmp_path / "learn"
    )
    yield learner
    learner.close()


@pytest.mark.parametrize("sign", [{"people": 1}, {"moving": True}])
def test_a_live_camera_waits_for_enough_people_and_leaves_out_empty_times(learner, tmp_path, sign):
    times = []

    def learned(start):
        learner._footage.seek(0)
        times.extend(each.time for each, _ in live_learning._recorded_frames(learner._footage))
        return LEARNED

    learner._learned = learned
    watch(learner, 100, suits=True, **sign)
    assert not learner.status
    for _ in range(3):
        watch(learner, 30)
        assert not times and not list(tmp_path.glob("learn/*"))
        watch(learner, 2, **sign)
    wait_until(lambda: learner.model)
    assert times[-1] == pytest.approx(12, abs=1)
    assert detector.load_model(tmp_path / "door.npz").geometry == LEARNED.geometry


def fill(learner, **given):
    watch(learner, 5.8, people=3, **given)


def test_a_vain_try_says_why_and_waits(learner, tmp_path):
    fill(learner)
    wait_until(lambda: "again later" in learner.status, 300)
    assert "few people" in learner.status and not learner.model
    fill(learner)
    assert "again later" in learner.status and not list(tmp_path.glob("*/pedhog-*"))


def kept(boxes):
    return replace(BUNDLED, training={"adapted": {"outcome": "kept", "boxes": boxes}})


@pytest.mark.parametrize("are_people", [True, False])
def test_footage_waits_for_the_owners_answer_and_yes_learns_from_its_motion(learner, are_people):
    learner._learned = lambda start: LEARNED if learner._from_motion else kept(0)
    learner._watch.memory.is_missing = True
    fill(learner)
    learner._thread.join()
    watch(learner, 1)
    assert learner.is_stuck and learner._footage and "--" not in learner.status
    learner._watch.answer(are_people)
    watch(learner, 0.2)
    learner._thread.join()
    assert (learner.model, learner._footage) == (LEARNED if are_people else None, None)


@pytest.mark.parametrize("result", [LEARNED, kept(99)])
def test_after_a_move_it_learns_anew_and_keeps_the_old_file(learner, tmp_path, result):
    (tmp_path / "door.npz").write_text("old")
    learner._learned = lambda start: start or result
    fill(learner, model=(old := replace(LEARNED)))
    assert not learner.status
    learner._watch.memory.is_stale, learner._watch.moves = True, 1
    fill(learner, model=old)
    learner._thread.join()
    assert learner.model.geometry == result.geometry and learner.model is not old
    assert (tmp_path / "door.npz.old").read_text() == "old"
    assert (tmp_path / "door.npz").exists() == bool(result.geometry)


def test_a_killed_process_leaves_nothing_and_its_files_were_private(learner, tmp_path):
    fill(learner)
    wait_until(lambda: learner._process, 300)
    (folder,) = tmp_path.glob("learn/pedhog-*")
    assert not folder.stat().st_mode & 0o077
    learner._process.kill()
    wait_until(lambda: "cut short" in learner.status)
    assert not folder.exists()


def test_the_process_removes_its_folder_if_its_parent_is_gone(tmp_path):
    folder = tempfile.mkdtemp(dir=tmp_path)
    command = [sys.executable, "-m", live_learning.__name__, folder, "{}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        process.wait(300)
    assert not Path(folder).exists()


def test_ids_go_on_across_the_change_of_model(clips, learner):
    level = replace(LEARNED, geometry=Geometry((320, 240), 1.05, 0.17, 0, 0.8, shortest=40))
    camera = Camera(source=str(clips["level"]), online=True, end=3)
    run, ids = TrackingRun([camera], learner=learner), []
    for frame in (item for item in run.items() if isinstance(item, Frame)):
        ids.append(set(frame.detections.ids.tolist()))
        if frame.index == 5:
            learner.model = level
            assert not run.pipeline._open[0].step._tracking.tracker.setup.model.geometry
        if frame.index == 7:
            assert run.pipeline._open[0].step._tracking.tracker.setup.model is level
    assert ids[5] and ids[5] & ids[8]


def test_a_worker_says_what_it_learns(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    clip, sent = write_clip(tmp_path / "a.mp4", walkers()), []
    keys = {"source": str(clip), "learn": "motion", "model": str(tmp_path / "door.npz")}
    worker = Worker(Camera(name="door", **keys), tmp_path / "learn", sent.append, Update("door"))
    worker._run_once()
    worker.update()
    worker._learner.close()
    assert "will learn" in [each for each in sent if isinstance(each, Update)][-1].notes[0]
