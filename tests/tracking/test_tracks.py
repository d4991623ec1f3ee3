"""The association and the look-ahead, on made-up boxes."""

from dataclasses import replace

import numpy as np
import pytest

from detector.base.boxes import centres
from detector.detection.model.geometry import Geometry
from detector.tracking.association import Association
from detector.tracking.lookahead import DELAY, LookAhead
from tests.tracking.scenes import observations


def follow(people_at, times, shift_at=lambda time: (0, 0)):
    """What is reported for each frame: online, and looking ahead."""
    association, ahead, online, final = Association(0.35), LookAhead(0.35), [], []
    for time in times:
        seen = observations(time, people_at(time), shift_at(time))
        association.advance(time)
        final += ahead.add(*association.update(seen))
        online.append(association.reported(seen.view))
    final += ahead.finish()
    assert len(final) == len(online)
    return online, final


def ids_in(frames):
    return sorted({track for found in frames for track in found.ids.tolist()})


def clock(seconds, rate=10):
    return np.arange(round(seconds * rate)) / rate


@pytest.mark.parametrize("rate", [3, 10, 60])
def test_two_people_who_meet_and_turn_back_are_told_apart_by_colour(rate):
    times = clock(6, rate) + np.random.default_rng(rate).uniform(0, 0.8 / rate, 6 * rate)

    def people(time):
        away = 50 * (np.hypot(time - 3, 0.4) - 0.4)
        return [(500 - away, 200, 0, 1), (500 + away, 200, 1, 1)]

    for frames in follow(people, times):
        assert ids_in(frames) == [1, 2]
        assert centres(frames[-1].boxes)[0, 0] < 500 < centres(frames[-1].boxes)[1, 0]


def test_weak_boxes_continue_a_track_but_start_none():
    def people(time):
        return [(100 + 50 * time, 200, 0, 1 if time < 2 else -0.5), (800, 200, 1, -0.5)]

    for frames in follow(people, clock(4)):
        assert ids_in(frames) == [1]
        assert frames[-1].scores.tolist() == [-0.5]


@pytest.mark.parametrize("hidden", [(2, 3.5), (3.5, 7.5), (9, 13)])
def test_a_gap_is_joined_and_filled_in_wherever_the_batches_part(hidden):
    def people(time):
        return [] if hidden[0] < time < hidden[1] else [(100 + 40 * time, 200, 0, 1)]

    online, final = follow(people, times := clock(20))
    assert ids_in(online) == ([1] if hidden[1] - hidden[0] < 3 else [1, 2])
    assert ids_in(final) == [1]
    assert np.allclose([centres(found.boxes)[0, 0] for found in final], 100 + 40 * times, atol=0.5)
    assert [np.isnan(found.scores[0]) for found in final] == [not people(time) for time in times]


def test_somebody_else_does_not_take_over_a_track():
    def people(time):
        return [] if 2 < time < 3.5 else [(100 + 40 * time, 200, time > 2, 1)]

    assert [ids_in(frames) for frames in follow(people, clock(6))] == [[1, 2], [1, 2]]


@pytest.mark.parametrize("rate", [5, 25])
def test_someone_whose_colours_change_in_plain_view_stays_one(rate):
    for frames in follow(lambda time: [(100 + 60 * time, 200, time // 2, 1)], clock(6, rate)):
        assert ids_in(frames) == [1]


@pytest.mark.parametrize("has_left", [False, True])
def test_someone_who_stands_is_kept_for_as_long_as_another_hides_them(has_left):
    def people(time):
        x = np.interp(time, [0, 5, 25, 30], [800, 505, 505, 210])
        is_visible = abs(x - 500) > 20 and not (has_left and time > 10)
        return [(500, 190, 0, 1)] * int(is_visible) + [(x, 215, 1, 1)]

    for frames in follow(people, clock(30)):
        assert ids_in(frames) == [1, 2] and all(len(found) == 2 for found in frames[:250])
        assert len(frames[-1]) == 2 - has_left


@pytest.mark.parametrize(("gain", "people"), [(0, [1, 2]), (1.2, [1])])
def test_a_track_on_another_is_dropped_if_only_the_foreground_speaks_for_it(gain, people):
    association, ahead, final = Association(0.35), LookAhead(0.35), []
    for time in clock(4):
        seen = observations(time, [(100 + 50 * time, 200, 0, 1), (105 + 50 * time, 220, 1, 0.8)])
        association.advance(time)
        final += ahead.add(*association.update(replace(seen, gains=np.array([0, gain]))))
    assert ids_in(final + ahead.finish()) == people


def test_a_flicker_is_dropped_and_takes_no_id():
    def people(time):
        return [(500, 200, 0, 0.6)] * (1 <= time < 1.25) + [(100, 200, 1, 1)] * (time >= 3)

    _, final = follow(lambda time: people(float(time)), clock(5))
    assert [found.ids.tolist() for found in final] == [[]] * 30 + [[1]] * 20


def test_a_track_is_carried_on_to_the_frames_edges_but_not_from_its_middle():
    def people(time):
        x = 100 * time - 100
        return [
            (x, y, y // 100, 1) for y, least in ((100, 50), (300, 300)) if least < x < 1000 - least
        ]

    _, final = follow(people, clock(12))
    boxes = np.vstack([found.boxes for found in final])
    through, within = (centres(boxes[(boxes[:, 1] < 200) == upper]) for upper in (True, False))
    assert through[:, 0].min() < 10 and through[:, 0].max() > 990
    assert within[:, 0].min() >= 300 and within[:, 0].max() <= 700
    assert boxes.min() >= 0 and boxes.max() <= 1000


def test_the_cameras_jolts_are_not_smoothed_away():
    def shift(time):
        return 40 * (round(10 * time) % 2), 0

    for frames in follow(lambda time: [(500, 200, 0, 1)], clock(2), shift):
        assert [round(centres(found.boxes)[0, 0]) for found in frames[-2:]] == [500, 540]


@pytest.mark.parametrize("seed", range(3))
def test_any_boxes_give_sound_tracks_in_bounded_memory(seed):
    random = np.random.default_rng(seed)
    association, ahead, time, released = Association(0.35), LookAhead(0.35), 0.0, []
    for _ in range(500):
        time += random.choice([0.001, 0.1, 0.3, 4, 30], p=[0.1, 0.6, 0.28, 0.015, 0.005])
        people = random.uniform([-10, 150, 0, -1], [300, 200, 3, 2], (random.integers(5), 4))
        seen = observations(time, people)
        association.advance(time)
        released += [*ahead.add(*association.update(seen)), association.reported(seen.view)]
        assert time - ahead._waiting[0].time <= 2 * DELAY
        assert sum(len(each.rows) for each in ahead._tracklets) < 700
    assert len(ids_in(released)) > 10
    for found in released:
        assert (np.diff(found.ids) > 0).all()
        assert (found.boxes[:, 2:] > found.boxes[:, :2]).all()


@pytest.mark.parametrize(("tilt", "ids"), [(0.2, [1, 2]), (1.5, [1])])
def test_from_above_a_lost_track_inside_another_is_not_reported(tilt, ids):
    association, geometry = Association(0.35), Geometry((1000, 500), 0.8, tilt, 0, 3)
    for n in range(12):
        seen = observations(n / 10, [(500, 250, 0, 1), (505, 250, 1, 1)][: 1 + (n < 11)])
        seen = replace(seen, view=replace(seen.view, geometry=geometry))
        association.advance(n / 10)
        association.update(seen)
    assert association.reported(seen.view).ids.tolist() == ids
