"""Checking a line, through its routes. Updates with drawn frames stand in for the camera."""

import os
from collections import namedtuple

import numpy as np
import pytest
from scipy.stats import binomtest

from detector.counting.report.pictures import jpeg
from detector.service import checking
from detector.service.checking import Crossing, matches
from detector.service.messages import Shot, Update
from detector.service.store.checks import Check
from tests.service.sites import rows
from tests.service.test_web import LOCKED, LOGIN, clock, start  # noqa: F401

FLOOR = np.random.default_rng(0).integers(90, 130, (100, 200, 1), np.uint8).repeat(3, axis=2)
STILL = [None] * 25
ACROSS = list(range(0, 100, 10))
"""The rows of a walker in each frame. The line is at 60."""


class Door:
    def __init__(self, service, clock):  # noqa: F811
        self.service, self._clock = service, clock
        begun = service.ask("/api/record/door", {"line": "entrance"}, authorization=LOGIN)
        self.id = begun.json["checks"][0]["id"]

    def film(self, walk, counted=None, light=0):
        """Five frames a second. Pedhog has `counted` in the middle of them."""
        for number, row in enumerate(walk):
            self._clock.now += 0.2
            pixels = FLOOR + light
            if row is not None:
                pixels[row : row + 16, 95:105] = 20
            events = [self._clock.crossing(counted)] if counted and number == len(walk) // 2 else []
            shot = Shot(self._clock.monotonic(), 0.2, jpeg(pixels))
            self.service.state.add([update := Update("door", events, shots=[shot])])
            self.service.checks.add([update])

    def step(self, step, **more):
        return self.service.ask(f"/api/check/{self.id}", {"step": step, **more})

    @property
    def check(self):
        return next(iter(self.service.ask("/api/state").json["checks"]), None)


@pytest.fixture
def door(start, clock, monkeypatch):  # noqa: F811
    monkeypatch.setattr(checking, "time", clock)
    return Door(start(), clock)


def film_three(door):
    """One who is counted, one who is missed, and a count of nobody."""
    door.film(STILL + ACROSS + STILL, "in")
    door.film(ACROSS + STILL)
    door.film(STILL, "out")


def card(service):
    return service.ask("/api/state").json["cameras"][0]["today"][0]["checked"]


def test_a_miss_and_a_false_count_both_show_and_the_result_outlives_the_footage(door, start):  # noqa: F811
    film_three(door)
    assert (door.step("compare").status, door.check["recording"]) == (400, [2, 50])
    door.step("stop")
    shots = door.service.ask(f"/api/footage/{door.id}").json["shots"]
    cuts = [position for position, _, is_cut in shots if is_cut]
    assert len(cuts) == 2
    assert shots[-1][0] < 13  # of 24 seconds
    taps = [[2.8, "in"], [cuts[0] + 2, "in"]]
    early = door.step("compare", taps=taps[:1], watched=cuts[0]).json["checks"][0]["result"]
    assert (early["counts"], early["missed"], early["extra"]) == ([1, 0, 1, 0], [], [])
    result = door.step("compare", taps=taps, watched=99).json["checks"][0]["result"]
    assert (result["counts"], result["missed"]) == ([2, 0, 1, 1], taps[1:])
    assert result["extra"] == [[pytest.approx(cuts[1] + 1.4, abs=0.3), "out"]]
    assert rows(door.service.state.store.path, "SELECT agreed FROM checks") == [(1,)]
    door.step("delete")
    assert door.service.ask(f"/api/footage/{door.id}/0").status == 400
    words = "2 Jan 2024: 33% right of 3 crossings, probably 6% to 79%."
    assert card(start()).endswith(words)
    assert "before it was moved" in card(start(door.service.path.read_text().replace("60", "70")))


def test_only_motion_near_the_line_is_kept_and_it_ends_by_itself(door, monkeypatch):
    monkeypatch.setattr(checking, "PASSERS_BY", 2)
    door.film([0, 5, 10, 15, 20, *STILL])
    door.film(STILL, light=40)
    door.film(STILL)
    assert door.check["seconds"] == 0
    door.film(ACROSS + STILL + ACROSS)
    assert door.check["recording"] == [2, 2]  # nobody is cut off
    door.film(STILL)
    seconds = door.check["seconds"]
    door.film(ACROSS, "in")
    assert (door.check["recording"], door.check["seconds"]) == (False, seconds)


def test_footage_is_private_and_goes_when_it_is_forgotten(start, clock, monkeypatch):  # noqa: F811
    monkeypatch.setattr(checking, "time", clock)
    service = start(LOCKED)
    before = set(service.path.parent.iterdir())
    (door := Door(service, clock)).film(ACROSS)
    with service.checks.using(door.id) as check:
        file = check.footage._file
    assert os.fstat(file.fileno()).st_mode & 0o77 == 0
    assert set(service.path.parent.iterdir()) == before
    frame = f"/api/footage/{door.id}/0"
    assert service.ask(frame, authorization=LOGIN).headers["cache-control"] == "no-store"
    assert service.ask(frame, authorization=LOGIN, sec_fetch_site="cross-site").status == 403
    assert service.ask(frame).status == door.step("delete").status == 401
    clock.now += checking.RECORDING_SECONDS
    door.film([None])
    assert "limit" in service.checks.for_page()[0]["ended"]
    clock.now += checking.KEPT_SECONDS
    service.checks.add([])
    assert file.closed


@pytest.mark.parametrize("limit", ["MOST_SECONDS", "MOST_BYTES", "disk"])
def test_a_limit_ends_the_recording_and_what_it_has_can_be_counted(door, monkeypatch, limit):
    door.film(ACROSS, "in")
    if limit == "disk":
        monkeypatch.setattr(checking.shutil, "disk_usage", lambda _: namedtuple("U", "free")(10**6))
    else:
        monkeypatch.setattr(checking, limit, 1)
    door.film(ACROSS, "in")
    assert ("nearly full" if limit == "disk" else "limit") in door.check["ended"]
    assert door.step("compare", watched=99).json["checks"][0]["result"]["counts"] == [0, 0, 1, 0]


def test_a_check_follows_a_new_name_and_ends_at_a_move(door):
    def change(**new):
        seen = door.service.ask("/api/state").json["cameras"][0]["drawing"][0]["seen"]
        door.service.ask("/api/shapes/door", {"changes": [{"kind": "lines", "seen": seen, **new}]})
        door.film([None])
        return door.check

    assert door.service.ask("/api/record/door", {"line": "entrance"}).status == 400
    assert (check := change(name="front"))["recording"]
    assert check["line"] == "front"
    assert "moved" in change(name="front", points="10%,20%,90%,20%")["ended"]


def test_as_many_taps_as_can_be_are_paired_with_crossings_of_their_way():
    def most(taps, crossings):
        rest = (
            most(taps[1:], crossings[:at] + crossings[at + 1 :]) + 1
            for at, each in enumerate(crossings)
            if taps and each.way == taps[0].way and abs(each.position - taps[0].position) <= 3
        )
        return max([most(taps[1:], crossings), *rest]) if taps else 0

    dice = np.random.default_rng(0)
    for _ in range(100):
        taps, crossings = (
            [Crossing(dice.uniform(0, 15), dice.choice(["in", "out"])) for _ in range(count)]
            for count in dice.integers(0, 6, 2)
        )
        assert len(matches(taps, crossings)) == most(taps, crossings)


@pytest.mark.parametrize(("agreed", "crossings"), [(0, 4), (47, 52), (50, 50)])
def test_the_range_is_wilsons(agreed, crossings):
    expected = binomtest(agreed, crossings).proportion_ci(method="wilson")
    check = Check(None, 0, "", crossings, 0, agreed, 0, agreed)
    assert check.accuracy_range == pytest.approx(tuple(expected), abs=1e-4)
