import time
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from detector.counting.site import Camera
from detector.detection.model import load_model
from detector.io.media.frames import Selection
from detector.io.media.pictures import Picture
from detector.io.media.video import read_video
from detector.service import learning
from detector.service.learning import Adapter, ClipRecorder
from detector.service.processes import Clip
from detector.service.worker import Worker
from tests.io.media.cameras import wait_until
from tests.service.sites import walkers, write_clip


def watch(recorder, seconds, *, moving=False, people=0):
    for number in range(5 * seconds):
        pixels = np.zeros((48, 64, 3), np.uint8)
        pixels[10:30, 8 * (number % 6) :][:, :8] = 255 * moving
        newcomers, present = people * (number == 0), Counter({None: people})
        frame = {"observed": 0.2, "newcomers": newcomers, "present": present}
        recorder.write(SimpleNamespace(picture=Picture(pixels), **frame))


@pytest.mark.parametrize("sign", [{"people": 1}, {"moving": True}])
def test_a_clip_waits_for_enough_people_and_leaves_out_empty_times(tmp_path, monkeypatch, sign):
    monkeypatch.setattr(learning, "PEOPLE", 3)
    monkeypatch.setattr(learning, "SECONDS", 5)
    clips = []
    recorder = ClipRecorder(Camera(name="door"), tmp_path, clips.append)
    for _ in range(3):
        watch(recorder, 30)
        assert not clips
        watch(recorder, 2, **sign)
    watch(recorder, 20, **sign)
    (clip,) = clips
    assert list(read_video(clip.video, Selection()))[-1][0].time == pytest.approx(12, abs=1)


def test_a_clip_that_fails_is_told_of_and_its_footage_is_removed(tmp_path):
    told, done, folder = [], [], tmp_path / "clips"
    camera = Camera(name="door", learn=True, model=str(tmp_path / "door.npz"))
    with Adapter(folder, lambda name, text: told.append(text), done.append) as adapter:
        folder.mkdir()
        (video := folder / "door.mp4").write_text("cut short")
        adapter.add(camera, Clip("door", video))
        wait_until(lambda: done, 300)
        assert ("again later" in told[-1], "door.mp4" in told[-1]) == (True, True)
        assert (video.exists(), camera.has_to_learn) == (False, True)


def test_a_worker_takes_up_the_model_that_was_learned(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    clip, model = write_clip(tmp_path / "a.mp4", walkers()), tmp_path / "door.npz"
    camera = Camera(name="door", source=str(clip), learn=True, model=str(model))
    worker = Worker(camera, tmp_path, lambda message: None)
    worker._run_once()
    assert worker._last.counter.nouns[0] == "person"
    replace(load_model(), label="shopper").save(model)
    worker.answer(Clip("door", clip))
    worker._run_once()
    assert worker._last.counter.nouns[0] != "person"


def test_a_killed_adapter_leaves_nothing_and_its_files_were_private(tmp_path):
    done, folder = [], tmp_path / "clips"
    camera = Camera(name="door", learn=True, model=str(tmp_path / "door.npz"))
    with Adapter(folder, lambda name, text: None, done.append) as adapter:
        folder.mkdir()
        adapter.add(camera, Clip("door", write_clip(folder / "door.mp4", walkers())))
        wait_until(lambda: any(folder.glob("*/*/*")), 300)
        assert not any(path.stat().st_mode & 0o077 for path in folder.glob("*/**"))
        adapter._process.kill()
        wait_until(lambda: done)
        assert list(tmp_path.rglob("*")) == [folder]
