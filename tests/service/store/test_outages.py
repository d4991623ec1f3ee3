"""A report never lets lost or doubtful time pass for a change in trade."""

import csv
import json
import sqlite3
import time
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from detector.service.store.counts import read_counts
from detector.service.store.outages import between
from detector.service.store.report import as_json, counts_json, week_charts
from tests.service.store.stores import at, make_store

WEEK = "--from", "2025-03-10", "--to", "2025-03-16"
WIDTHS = pytest.mark.parametrize("width", [1200, 390])


def steady(path, lost=(), doubtful=(), **options):
    """Every day from 9 to 19, someone enters each ten minutes and leaves after half an hour."""
    first, last = at("2025-02-24"), at("2025-03-17")
    lost, doubtful = ([(at(a), at(b), *why) for a, b, *why in each] for each in (lost, doubtful))
    times = [first + 86400 * day + 9 * 3600 + 600 * n + 5 for day in range(21) for n in range(60)]
    crossings = [(each, 1) for each in times] + [(each + 1801, -1) for each in times]
    crossings = [c for c in crossings if not any(a <= c[0] < b for a, b, *_ in lost + doubtful)]
    visits = [(each, 30) for each, way in crossings if way == 1]
    observed = between([(0, first), *lost, (last, 1e10)]).tolist()
    return make_store(path, crossings, visits, observed, doubtful=doubtful, **options)


def texts(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(each => each.dataset.text)")


@pytest.mark.parametrize(
    "trouble",
    [
        {"lost": [("2025-03-08 10:20", "2025-03-08 18:20")]},
        {"lost": [("2025-03-15 10:20", "2025-03-15 18:20")]},
        {"doubtful": [("2025-03-08 10:20", "2025-03-08 18:20", "fog")]},
        {"doubtful": [("2025-03-15 10:20", "2025-03-15 18:20", "fog")]},
    ],
)
def test_two_equal_weeks_show_no_change_whatever_was_lost(pedhog, visit, trouble):
    steady("s.db", **trouble)
    week = json.loads(pedhog("report", "s.db", *WEEK, "--json", "--out", "r.html").out)
    both = {"in": 420 - 48, "out": 420 - 48}
    compared = week["compared"]["lines"]["door.entrance"]
    assert compared == {"seconds": 160 * 3600, "now": both, "before": both}
    page = visit("r.html")
    assert page.inner_text("dl").count("No change") == 2
    assert "in the 160 h that both observed" in page.inner_text("dl")
    assert set(page.locator(".days td:last-child").all_inner_texts()) == {"0%"}
    heights = page.eval_on_selector_all(
        ".bars .before", "all => all.map(i => [i.style.height, i.nextSibling.style.height])"
    )
    assert len(heights) >= 18 and all(before == now for before, now in heights)
    assert "Mar, 10:20" in page.inner_text("#outages") and "8 h" in page.inner_text("#outages")


@WIDTHS
def test_short_losses_are_marked_and_listed_and_leave_the_means_alone(pedhog, visit, width):
    lost = [("2025-03-04 13:00", "2025-03-04 16:00"), ("2025-03-12 10:05", "2025-03-12 11:15")]
    steady("s.db", lost, [("2025-03-13 09:00", "2025-03-13 09:30", "<b>fog")], capacity=3)
    with closing(sqlite3.connect("s.db")) as store, store:
        store.execute("INSERT INTO checks VALUES (0, ?, '', 25, 26, 24, 25, 48)", [at(WEEK[1])])
    days = "--from", "2025-03-03", "--to", "2025-03-16"
    week = json.loads(pedhog("report", "s.db", *days, "--json", "--out", "r.html").out)
    assert [
        (o["start"][8:16], o["end"][11:16], o["kind"], o["names"]) for o in week["outages"]
    ] == [
        ("04T13:00", "16:00", "unobserved", ["entrance", "till"]),
        ("12T10:05", "11:15", "unobserved", ["entrance", "till"]),
        ("13T09:00", "09:30", "doubtful", ["entrance", "till"]),
    ]
    assert week["lines"]["door.entrance"]["doubtful_share"] == round(0.5 / 336, 6)
    assert [check["accuracy"] for check in week["checks"]] == [48 / 52]
    assert not json.loads(pedhog("report", "s.db", *days, "--hours", "16-9", "--json").out)[
        "outages"
    ]

    page = visit("r.html", width)
    assert [text[:10] for text in texts(page, "#part2 .bars .unobserved")] == [
        "Tue 4 Mar:",
        "Wed 12 Mar",
    ]
    assert [text[:10] for text in texts(page, "#part2 .bars .doubtful")] == ["Thu 13 Mar"]
    assert texts(page, "#part2 .grid .unobserved")[:3] == [
        f"Tuesday, {n}:00 to {n + 1}:00: 6 visits (50% observed). This rests on 1 of 2 days"
        for n in (13, 14, 15)
    ]
    assert "6 visits (25% doubtful)" in texts(page, "#part2 .grid .doubtful")[0]
    listed = " ".join(page.inner_text("#outages").split())
    assert "Wed 12 Mar, 10:05 Wed 12 Mar, 11:15 1.2 h door (entrance, till) was not obs" in listed
    assert "was doubtful: <b>fog" in listed and "92% right of 52" in page.inner_text("#checks")
    assert page.locator("#room1 mark").all_inner_texts().count("full") == 13
    assert page.eval_on_selector_all(
        ".wide:has(table)", "all => all.every(w => w.scrollWidth <= w.clientWidth)"
    )

    assert pedhog("report", "s.db", *days, "--out", "r.csv").status == 0
    head, *rows = csv.reader(Path("r.csv").read_text().splitlines())
    assert head[-1] == "doubtful_seconds"
    assert [(row[1][8:13], row[-1]) for row in rows if float(row[-1])] == [("13T09", "1800.0")] * 2


@pytest.mark.parametrize("day", ["2025-03-30", "2025-04-06", "2025-10-26", "2025-11-02"])
def test_the_comparison_agrees_with_a_plain_one_when_the_clocks_change(tmp_path, day):
    random, zone = np.random.default_rng(3), ZoneInfo("Europe/Berlin")
    minutes = at(day) + 60 * np.arange(-8 * 1440, 2 * 1440)
    observed = np.sort(random.choice(minutes, 60, replace=False)).reshape(-1, 2).tolist()
    observed = between([(start, min(start + 4800, stop)) for start, stop in observed]).tolist()
    doubtful = [(stop - 3000, stop, "fog") for start, stop in observed if stop - start > 3000]
    busy = {each for each in minutes.tolist() if random.random() < 0.2}
    store = make_store(tmp_path / "s.db", [(t, 1) for t in busy], (), observed, doubtful=doubtful)

    def is_within(stretches, moment):
        return any(start <= moment < stop for start, stop, *_ in stretches)

    sound = {}
    for moment in minutes.tolist():
        clock = datetime.fromtimestamp(moment, zone)
        if not clock.fold and is_within(observed, moment) and not is_within(doubtful, moment):
            sound[clock.replace(tzinfo=None)] = moment in busy
    both = [c for c in sound if str(c.date()) == day and c - timedelta(7) in sound]
    found = counts_json(store, day, day)["compared"]["lines"]["door.entrance"]
    assert found["seconds"] == 60 * len(both) and len(both) > 600
    assert found["now"]["in"] == sum(sound[c] for c in both)
    assert found["before"]["in"] == sum(sound[c - timedelta(7)] for c in both)


def test_what_was_never_observed_is_unknown_and_not_zero(tmp_path):
    store = make_store(tmp_path / "s.db", capacity=5)
    counts = counts_json(store)
    assert counts["lines"]["door.entrance"]["in"] is counts["zones"]["door.till"]["visits"] is None
    room = counts["occupancy"]["shop"]
    assert {each["peak"] for each in [room, *room["days"], *room["course"]]} == {None}
    assert {each["gap"] for each in room["days"]} == {None}
    assert week_charts(store).count(": not observed") == 3 * 8


def test_the_seconds_that_wait_for_a_commit_are_no_outage(tmp_path):
    now = time.time()
    assert not counts_json(make_store(tmp_path / "a.db", observed=[(1, now - 2)]))["outages"]
    assert counts_json(make_store(tmp_path / "b.db", observed=[(1, now - 60)]))["outages"]


def test_an_occupancy_is_unknown_in_an_outage_and_doubtful_until_it_is_set(tmp_path):
    lost = [("2025-03-11 10:00", "2025-03-11 12:00"), ("2025-03-12 19:00", "2025-03-12 20:00")]
    store = steady(tmp_path / "s.db", lost, capacity=9, corrections=[(at("2025-03-11 15:00"), 10)])
    room = counts_json(store, "2025-03-10", "2025-03-12")["occupancy"]["shop"]
    assert (room["peak"], room["peak_time"][8:19], room["capacity"]) == (11, "11T15:00:05", 9)
    assert [(day["peak"], day["gap"]) for day in room["days"]] == [(4, 0), (11, 0), (7, 3)]
    tuesday = [(hour["peak"], hour["doubtful_share"]) for hour in room["course"][33:40]]
    assert tuesday == [(4, 0), (None, 0), (None, 0), (4, 1), (4, 1), (4, 1), (11, 0)]


def test_an_occupancy_s_peaks_are_those_of_a_plain_count(tmp_path):
    random, start = np.random.default_rng(0), at("2025-03-29")
    times = (start + random.uniform(0, 2 * 86400, 300)).tolist()
    crossings = [(each, int(random.choice([1, -1]))) for each in times]
    corrections = [(start + 50_000, 7), (start + 110_000, 0)]
    path = make_store(
        tmp_path / "s.db", crossings, (), [(1, 2e9)], capacity=5, corrections=corrections
    )
    course = as_json(read_counts(path, "2025-03-29", "2025-03-30"), 3600)["occupancy"]["shop"]
    resets = [at(f"{date(2025, 3, day)} 03:00") for day in (28, 29, 30)]
    starts = [at(hour["start"]) for hour in course["course"]]
    moments = [*times, *starts, *(moment for moment, _ in corrections)]

    def inside(moment):
        since, people = max(e for e in [*corrections, *((r, 0) for r in resets)] if e[0] <= moment)
        for when, way in sorted(crossings):
            people = max(people + way * (since <= when <= moment), 0)
        return people

    peaks = [max(inside(m) for m in moments if s <= m < s + 3600) for s in starts]
    assert [hour["peak"] for hour in course["course"]] == peaks and len(peaks) == 47
