import json
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest

from detector.base.boxes import Detections
from detector.base.errors import PedhogError
from detector.io.pipeline.outputs import End, Start
from detector.io.records.file import ResultFile, locked
from detector.io.records.formats import Csv, JsonLines, Mot
from detector.io.records.reading import last_ids, stream_records
from detector.io.records.record import Failure, Record

RELEASED = Path(__file__).parent / "fixtures/records-1.jsonl"
NOON = datetime(2030, 1, 2, 12, tzinfo=timezone(timedelta(hours=2)))


def tracked(seed, count=12):
    random = np.random.default_rng(seed)
    for frame in range(count):
        ids = random.permutation(9)[: random.integers(1, 5)] + 1
        boxes = np.sort(random.uniform(0, 400, (len(ids), 2, 2)), 1).reshape(-1, 4)
        scores = np.where(random.random(len(ids)) < 0.3, np.nan, random.normal(size=len(ids)))
        found, clock = Detections(boxes, scores, ids), NOON + timedelta(seconds=frame)
        yield Record('=a, "b";.mp4', frame, frame / 5, 640, 480, found, clock)


def write(path, form, records, **options):
    with ResultFile(form, path, **options) as results:
        for item in (Start(), *records, End()):
            results.write(item)
    return path


def test_the_released_records_open_whole():
    lines = RELEASED.read_text().splitlines()
    records = list(stream_records(RELEASED))
    assert [json.dumps(record.to_json()) for record in records] == lines
    assert [type(record) for record in records] == [Record, Failure, Record, Record]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", [JsonLines, Csv])
def test_ids_null_scores_and_the_clock_come_back(tmp_path, form, seed):
    path = write(tmp_path / "r", form(tracked=True, live=True), tracked(seed))
    expected = [record.to_json() for record in tracked(seed)]
    assert [record.to_json() for record in stream_records(path)] == expected
    assert expected[0]["clock"] == "2030-01-02T12:00:00.000+02:00"
    assert last_ids(path) == {'=a, "b";.mp4': max(r.found.ids.max() for r in tracked(seed))}


@pytest.mark.parametrize("form", [JsonLines, Csv])
def test_the_anchor_comes_back(tmp_path, form):
    records = [replace(each, anchor="centre", blind="black", gap=0.0) for each in tracked(0, 2)]
    path = write(tmp_path / "r", form(tracked=True, anchored=True), records)
    expected = ("centre", None, None, True) if form is Csv else ("centre", "black", 0, False)
    assert [(r.anchor, r.blind, r.gap, r.is_sparse) for r in stream_records(path)] == [expected] * 2


def test_live_mot_forgets_old_tracks_but_not_one_that_stays(monkeypatch):
    monkeypatch.setattr("detector.io.records.formats._LIVE_TRACKS", 5)
    form = Mot(tracked=True, live=True)
    for frame in range(50):
        found = Detections([[0, 0, 1, 1]] * 2, [np.nan if frame else 3, 1], [1, frame + 2])
        assert ",3.0," in form.record(Record("a", frame, 0, 64, 48, found))
    assert len(form._scores) == 5


@pytest.mark.parametrize(("live", "filled"), [(False, 2), (True, 1)])
def test_mot_gives_a_filled_box_its_tracks_mean_score(tmp_path, live, filled):
    found = [Detections([[1, 2, 11, 32]], [score], [4]) for score in (1.0, np.nan, 3.0)]
    records = [Record("a", frame, 0, 64, 48, each) for frame, each in enumerate(found)]
    path = write(tmp_path / "r.txt", Mot(tracked=True, live=live), records)
    assert path.read_text().splitlines()[1] == f"2,4,2.00,3.00,10.00,30.00,{filled}.0,-1,-1,-1"
    write(path, Mot(tracked=True, live=True), records[:1], append=True)
    back = list(stream_records(path, fps=10))
    assert [(each.frame, each.time) for each in back] == [(n, n / 10) for n in range(4)]
    assert back[3].rounded() == [([1, 2, 11, 32], 1, 4)]
    assert last_ids(path) == {"": 4}


@pytest.mark.parametrize("form", [JsonLines, Csv])
def test_appending_after_a_cut_at_any_byte_loses_no_whole_line(tmp_path, form):
    path = write(tmp_path / "r", form(tracked=True, live=True), tracked(0, 1))
    whole, (added,) = path.read_bytes(), tracked(1, 1)
    for length in range(len(whole) + 1):
        path.write_bytes(whole[:length])
        write(path, form(tracked=True, live=True), [added], append=True)
        assert path.read_bytes().startswith(whole[: whole.rfind(b"\n", 0, length) + 1])
        assert list(stream_records(path))[-1].rounded()[-1] == added.rounded()[-1]


@pytest.mark.parametrize("form", [JsonLines(), Csv(), Mot()])
@pytest.mark.parametrize("content", ["my notes", "my notes\nand more, of them\nunfinished"])
def test_appending_leaves_another_kind_of_file_alone(tmp_path, form, content):
    (path := tmp_path / "r").write_text(content)
    with pytest.raises(PedhogError, match="cannot append"):
        write(path, form, tracked(0), append=True)
    assert path.read_text() == content


def test_a_csv_without_a_clock_is_not_mixed_with_a_cameras_rows(tmp_path):
    before = write(path := tmp_path / "r.csv", Csv(), tracked(0)).read_bytes()
    with pytest.raises(PedhogError, match=r"cannot append.*score,clock; rename it"):
        write(path, Csv(live=True), tracked(1), append=True)
    assert path.read_bytes() == before


def test_a_log_has_one_writer(tmp_path):
    with locked(tmp_path / "c.csv"), pytest.raises(PedhogError, match="another run"):
        write(tmp_path / "c.csv", Csv(), [])
    assert not list(tmp_path.iterdir())
