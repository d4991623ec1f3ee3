"""`pedhog report`, and the queries that the service shares with it."""

import csv
import json
import os
import shutil
import sqlite3
import time
from collections import Counter
from contextlib import closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from detector.base.errors import OptionError
from detector.service.store.report import counts_json, week_charts
from tests.browsing import MARKUP, overprinted
from tests.processes import run_python
from tests.service.store.stores import at, make_store, shop

WEEK = "--from", "2025-03-10", "--to", "2025-03-16"


def test_totals_of_a_week_and_of_its_opening_hours(pedhog):
    shop("counts.db")
    week = json.loads(pedhog("report", "counts.db", *WEEK, "--json").out)
    shares = {"observed_share": pytest.approx(1 - 1.75 / 168, abs=1e-6), "doubtful_share": 0}
    assert week["lines"] == {"door.entrance": {"in": 4, "out": 2, **shares}}
    assert week["zones"] == {"door.till": {"visits": 4, "mean_seconds": 20, **shares}}
    assert list(week["before"]["lines"]["door.entrance"].values()) == [1, 1, 1, 0]
    assert [row["in"] for row in week["intervals"][:7]] == [1, 1, 2, 0, 0, 0, 0]
    assert [path.name for path in Path().iterdir()] == ["counts.db"]

    def entrance(hours):
        printed = pedhog("report", "counts.db", *WEEK, "--hours", hours, "--json").out
        return list(json.loads(printed)["lines"]["door.entrance"].values())

    assert entrance("9-18") == entrance("09:00 - 18:00") == [3, 1, round(1 - 1.75 / 63, 6), 0]
    assert entrance("18-9") == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2025-03-30", 23),
        ("Europe/Berlin", "2025-10-26", 25),
        ("America/Havana", "2025-03-09", 23),  # it has no midnight
        ("America/Havana", "2025-11-02", 25),  # it has two
        ("America/Santiago", "2025-04-05", 25),
        ("Australia/Lord_Howe", "2025-04-06", 24.5),
        ("Asia/Kathmandu", "2025-06-01", 24),
    ],
)
def test_days_and_hours_follow_the_wall_clock(tmp_path, zone, day, hours):
    start, random = at(day, zone), np.random.default_rng(0)
    times = (start + random.uniform(-9000, 99000, 800)).tolist()
    spans = (start + np.sort(random.integers(-9000, 99000, 12))).reshape(-1, 2).tolist()
    store = make_store(tmp_path / "s.db", [(each, 1) for each in times], (), spans, zone)
    clocks = [datetime.fromtimestamp(each, ZoneInfo(zone)) for each in times]
    expected = Counter(clock.hour for clock in clocks if str(clock.date()) == day)
    seconds = np.arange(start, start + 3600 * hours)
    seen = sum(((first <= seconds) & (seconds < last)).sum() for first, last in spans)

    whole, _ = counts_json(store, day, day)["intervals"]
    assert at(whole["end"]) - at(whole["start"]) == 3600 * hours
    assert (whole["in"], whole["observed_seconds"]) == (expected.total(), seen)
    rows = [row for row in counts_json(store, day, day, "hour")["intervals"] if "in" in row]
    found = Counter()
    for row in rows:
        found[int(row["start"][11:13])] += row["in"]
    assert found == expected and len(rows) == int(hours)


def test_by_default_it_is_the_last_seven_days_and_today_so_far(tmp_path):
    now = time.time()
    crossings = [(now - days * 86400 - 1, 1) for days in (0, 6.9, 8.1)]
    store = make_store(tmp_path / "s.db", crossings, (), [(now - 20 * 86400, now)], "UTC")
    entrance = counts_json(store)["lines"]["door.entrance"]
    assert list(entrance.values()) == [2, 0, pytest.approx(1, abs=1e-3), 0]
    assert week_charts(store).count("data-text") == 2 * 8


def test_csv_leaves_unobserved_hours_blank_and_names_as_text(pedhog):
    shop("counts.db", names=("=1+1", "a;b,ü"))
    assert pedhog("report", "counts.db", *WEEK, "--out", "week.CSV").status == 0
    rows = list(csv.DictReader(Path("week.CSV").read_text("utf-8").splitlines()))
    assert Counter(row["name"] for row in rows) == {"'=1+1": 168, "a;b,ü": 168}
    tuesday = [(row["start"][11:], row["observed_seconds"], row["in"]) for row in rows[34:37]]
    assert tuesday == [
        ("10:00:00+01:00", "900.0", "1"),
        ("11:00:00+01:00", "0.0", ""),
        ("12:00:00+01:00", "3600.0", "0"),
    ]


def test_it_reads_while_a_writer_is_at_work(tmp_path):
    with closing(sqlite3.connect(store := shop(tmp_path / "s.db"))) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("DELETE FROM crossings")
        assert counts_json(store, *WEEK[1::2])["lines"]["door.entrance"]["in"] == 4


def test_a_period_without_data_says_what_the_store_covers(pedhog):
    shop("counts.db")
    result = pedhog("report", "counts.db", "--to", "2024-01-08")
    assert result.status == 0 and "covers 2025-03-03 to 2025-03-18" in result.err
    assert "Nothing was observed" in Path("counts-2024-01-01-to-2024-01-08.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("counts.db --from 01/02/2025", "YEAR-MONTH-DAY"),
        ("counts.db --to 2025-02-30", "YEAR-MONTH-DAY"),
        ("counts.db --from 2025-03-12 --to 2025-03-11", "not before the end"),
        ("counts.db --from 2999-01-01", "in the future"),
        ("counts.db --from 1980-01-01", "longer than 3,660 days"),
        ("counts.db --hours 9:30-18", "whole hours"),
        ("counts.db --hours 9-9", "whole hours"),
        ("counts.db --out week.pdf", "must end in"),
        ("counts.db --interval day", "for CSV and JSON"),
        ("counts.db --interval 7 --json", "divides a day"),
        ("counts.db --interval 1 --json", "100,000 intervals"),
        ("counts.db --out counts.db", "must end in"),
        ("gone.db", "no such store"),
        ("notes.csv", "cannot read the store"),
    ],
)
def test_bad_input_gets_its_cause(pedhog, arguments, cause):
    shop("counts.db")
    Path("notes.csv").write_text("in,out\n" * 100)
    result = pedhog("report", *arguments.split())
    assert result.status and cause in result.err and len(list(Path().iterdir())) == 2


def test_the_service_may_ask_for_times_of_day(tmp_path):
    store = shop(tmp_path / "s.db")
    rows = counts_json(store, "2025-03-12T16:50Z", "2025-03-12T18:15", "900")["intervals"]
    assert [(row["start"][11:16], row["out"]) for row in rows[:2]] == [("17:50", 1), ("18:00", 1)]
    with pytest.raises(OptionError, match="interval"):
        counts_json(store, interval="nan")


@pytest.mark.parametrize("width", [1200, 390])
def test_the_page_can_be_read_by_key_and_by_touch(pedhog, visit, width):
    shop("counts.db", names=(MARKUP, "till" * 30))
    assert pedhog("report", "counts.db", *WEEK, "--out", "week.html").status == 0
    page = visit("week.html", width)
    assert page.inner_text("h2 bdi") == MARKUP
    assert "4 in, 2 out\nUp 200%. Before: 1 in, 1 out" in page.inner_text("dl")
    assert "Wed 12 Mar, 17:00 to 18:00\t2\t1\t100%" in page.inner_text("#part1 .columns")
    assert "5 s to 10 s\t2" in page.inner_text("#part2 .rows")
    assert "leaves out 1 that had not ended" in page.inner_text("#part2")
    assert not overprinted(page, ".bars span")
    assert page.evaluate(
        "[...document.querySelectorAll('.wide')].every(w => w.scrollWidth <= w.clientWidth)"
    )

    def after(chart, *keys):
        for key in keys:
            page.press(f"#part1 {chart}", key)
        return page.inner_text(f"#part1 {chart} + output")

    assert after(".bars", "ArrowRight", "ArrowRight") == (
        "Tue 11 Mar: 1 in, 0 out (92% observed). Tue 4 Mar, in the same hours: 0 in, 1 out"
    )
    cell = page.locator("#part1 .grid [data-text^='Tuesday, 10']")
    cell.tap() if width < 600 else cell.hover()
    grid = ".wide[data-readable]"
    assert after(grid) == "Tuesday, 10:00 to 11:00: 1 crossing (25% observed)"
    next_hour = "ArrowDown" if width < 600 else "ArrowRight"
    assert after(grid, next_hour) == "Tuesday, 11:00 to 12:00: not observed"


def test_today_is_today_whatever_the_store_holds(tmp_path, monkeypatch):
    now, later = at("2025-03-12 09:00"), at("2027-03-12 09:00")
    monkeypatch.setattr(time, "time", lambda: now)
    crossings = [(now - 60, 1), (now + 3600, 1), (later, 1)]
    store = make_store(tmp_path / "s.db", crossings, (), [(now - 600, now), (later, later + 3)])
    today = counts_json(store, "today")
    assert (today["from"][:10], today["lines"]["door.entrance"]["in"]) == ("2025-03-12", 2)


@pytest.mark.skipif(not hasattr(os, "setuid"), reason="it needs Unix's permissions")
@pytest.mark.parametrize("endings", [[""], ["", "-wal"], ["", "-wal", "-shm"]])
def test_a_store_is_read_in_a_folder_that_cannot_be_written(tmp_path, endings):
    script = """
import os, sys, pathlib
from detector.service.store.database import reading
if os.getuid() == 0:
    os.setuid(65534)
with reading(pathlib.Path(sys.argv[1])) as store:
    print(*store.execute("SELECT count(*) FROM crossings").fetchone())
"""
    with closing(sqlite3.connect(path := make_store(tmp_path / "s.db"))) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        with writer:
            writer.execute("INSERT INTO crossings VALUES (0, 1, 1, 1)")
        if endings == [""]:
            writer.close()
        with TemporaryDirectory() as folder:  # another user cannot enter pytest's
            for ending in endings:
                Path(shutil.copy(f"{path}{ending}", folder)).chmod(0o444)
            Path(folder).chmod(0o555)
            assert run_python("-c", script, f"{folder}/s.db").strip() == "1"
