"""A store's counts as a page, as charts for the service, as JSON and as CSV."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import compress
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from detector.base.wording import day_text, duration
from detector.counting.local_time import DAY, HOUR
from detector.io.records.formats import as_text, csv_text
from detector.pictures.pages.charts import NOTICED, Bar, Chart, Grid, stay_class, stays
from detector.pictures.pages.rendering import render
from detector.service.store.counts import Counts, Period, Series, Sums, parse_interval, read_counts
from detector.service.store.occupancy import Course
from detector.service.store.outages import NEVER, between, seconds_between

_PLACE = ("source", "start", "end", "observed_seconds", "kind", "name")
_COLUMNS = (*_PLACE, "in", "out", "visits", "mean_seconds", "doubtful_seconds")
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MOST_DAY_BARS = 62  # in a period of more days, a bar is a week
_BUSIEST = 5  # so many of the busiest hours are listed
_COURSE_HOURS = 31 * 24  # a page shows an occupancy's course over so many of the last hours
_UNSAVED = 15  # the latest so many seconds may have been observed, and not be in the store yet
_COMPARABLE = 0.98  # a bar has an outline if this share of its count can be compared


def counts_json(
    store: Path, first: str | None = None, last: str | None = None, interval: str | None = None
) -> dict[str, Any]:
    seconds = parse_interval(interval) if interval else DAY
    return as_json(read_counts(store, first, last, interval=seconds), seconds)


def week_charts(store: Path) -> str:
    """A part of a page, with the last seven days and today."""
    counts = read_counts(store)
    week = [_daily(series.place.title, counts, series) for series in counts.series]
    week += [_daily(room.place.name, counts, room, at.room.capacity) for at, room in counts.rooms]
    return render("service/store/week.html", week=week)


def as_json(counts: Counts, interval: int) -> dict[str, Any]:
    def by_kind(every: Iterable[Series], figures: Callable[[Series], Any]) -> dict[str, Any]:
        kinds: dict[str, dict[str, Any]] = {"lines": {}, "zones": {}}
        for each in every:
            kinds[f"{each.place.kind}s"][each.place.title] = figures(each)
        return kinds

    def totals(period: Period, every: Iterable[Series]) -> dict[str, Any]:
        kinds = by_kind(every, lambda each: each.figures(each.total) | _shares(each.total))
        dates = {"from": period.start.isoformat(), "to": period.end.isoformat()}
        return dates | kinds | {"outages": _outages(counts, period)}

    def compared(series: Series) -> dict[str, Any]:
        now, before = (each.total for each in counts.compared[series.place])
        figures = {"now": series.figures(now), "before": series.figures(before)}
        return {"seconds": round(now.observed, 2), **figures}

    return totals(counts.period, counts.series) | {
        "timezone": str(counts.now.tzinfo),
        "before": totals(counts.period.before(counts.now), counts.before.values()),
        "compared": by_kind(counts.series, compared),
        "occupancy": {each[0].room.name: _occupancy(counts, *each) for each in counts.rooms},
        "checks": [
            {"source": each.place.camera, "name": each.place.name}
            | {"time": _clock(counts, each.time), "agreed": each.agreed}
            | {"owner": {"in": each.owner_in, "out": each.owner_out}}
            | {"counted": {"in": each.counted_in, "out": each.counted_out}}
            | {"accuracy": each.accuracy, "accuracy_range": list(each.accuracy_range)}
            for each in counts.checks
        ],
        "intervals": list(_rows(counts, interval)),
    }


def as_csv(counts: Counts, interval: int) -> str:
    rows = _rows(counts, interval)
    safe = (row | {key: as_text(row[key]) for key in ("source", "name")} for row in rows)
    return ",".join(_COLUMNS) + "\n" + csv_text(map(row.get, _COLUMNS) for row in safe)


def as_page(counts: Counts) -> str:
    before = counts.period.before(counts.now)
    return render(
        "service/store/report.html",
        counts=counts,
        dates=dates_text(counts.period),
        dates_before=dates_text(before),
        sections=[_section(counts, series) for series in counts.series],
        rooms=[_room(counts, *each) for each in counts.rooms],
        outages=[_outages(counts, period) for period in (counts.period, before)],
        moment=datetime.fromisoformat,
        change=_change,
        is_uneven=_is_uneven,
        noticed=NOTICED,
        nothing=nothing_observed(counts),
    )


def dates_text(period: Period) -> str:
    first, last = (f"{day_text(day)} {day.year}" for day in (period.start, period.last_day))
    if any(f"{moment:%H%M}" != "0000" for moment in (period.start, period.end)):
        return f"{first} {period.start:%H:%M} to {day_text(period.end)} {period.end:%Y %H:%M}"
    return first if first == last else f"{first} to {last}"


def nothing_observed(counts: Counts) -> str | None:
    """Says why all the counts are zero, if that is the reason."""
    if any(series.total.is_known for series in counts.series):
        return None
    if not counts.held:
        return "No line or zone of this store has been observed yet."
    since, until = (moment.date() for moment in counts.held)
    return f"Nothing was observed in this period. The store covers {since} to {until}."


def _rows(counts: Counts, interval: int) -> Iterator[dict[str, Any]]:
    edges = counts.period.edges(interval)
    clocks = [counts.period.clock(edge).isoformat() for edge in edges]
    for series in counts.series:
        for end, sums in series.by(lambda start: bisect_right(edges, start.timestamp())).items():
            (camera, kind, name), figures = series.place, series.figures(sums)
            cells = camera, clocks[end - 1], clocks[end], round(sums.observed, 2), kind, name
            row = dict(zip(_PLACE, cells, strict=True))
            yield row | figures | {"doubtful_seconds": round(sums.doubtful, 2)}


def _clock(counts: Counts, moment: float) -> str:
    return counts.period.clock(moment).isoformat(timespec="seconds")


def _shares(sums: Sums) -> dict[str, float]:
    return {"observed_share": round(sums.share, 6), "doubtful_share": round(sums.doubtful_share, 6)}


def _outages(counts: Counts, period: Period) -> list[dict[str, Any]]:
    """Those in the period's hours, in order. A camera's lines and zones share a row if they can."""
    first, last = period.start.timestamp(), min(period.end, counts.now).timestamp()
    found = defaultdict(list)
    for series in counts.series:
        for start, stop, kind, reason in series.outages:
            is_unsaved = stop == NEVER and start > counts.now.timestamp() - _UNSAVED
            if (start := max(start, first)) < (stop := min(stop, last)) and not is_unsaved:
                found[start, stop, series.place.camera, kind, reason].append(series.place.name)
    keys = sorted(found, key=lambda key: key[:4])
    other_hours = between([slot[1:] for slot in period.slots(HOUR)]).tolist()
    counted = seconds_between(other_hours, np.reshape([key[:2] for key in keys], (-1, 2)))
    return [
        {"source": camera, "names": found[start, stop, camera, kind, reason], "kind": kind}
        | {"start": _clock(counts, start), "end": _clock(counts, stop)}
        | {"seconds": round(stop - start, 2), "reason": reason}
        for start, stop, camera, kind, reason in compress(keys, counted)
    ]


def _occupancy(counts: Counts, course: Course, series: Series) -> dict[str, Any]:
    def peak(sums: Sums) -> dict[str, Any]:
        when = _clock(counts, sums.peak[1]) if sums.peak[0] else None
        return series.figures(sums) | {"peak_time": when} | _shares(sums)

    def flow(day: date, sums: Sums) -> dict[str, int | None]:
        inward, outward, _ = course.flows.get(day, (0, 0, 0))
        figures = {"in": inward, "out": outward, "gap": inward - outward}
        return {name: each if sums.is_known else None for name, each in figures.items()}

    days = series.by(datetime.date).items()
    return peak(series.total) | {
        "capacity": course.room.capacity,
        "lines": [line.title for line in course.room.lines],
        "days": [{"date": str(day)} | peak(sums) | flow(day, sums) for day, sums in days],
        "course": [{"start": start.isoformat()} | peak(sums) for start, sums in series.slots],
    }


def _room(counts: Counts, course: Course, series: Series) -> dict[str, Any]:
    hours = [
        _bar(f"{day_text(start)}, {start:%H:%M}", f"{start:%a} {start.day}", series, sums)
        for start, sums in series.slots[-_COURSE_HOURS:]
    ]
    capacity, per_day = course.room.capacity, len(counts.period.hours)
    return {
        "series": series,
        "course": course,
        "hourly": Chart("The most inside in each hour", ["at most"], hours, capacity, per_day),
        "daily": _daily(None, counts, series, capacity),
        "days": series.by(datetime.date),
    }


def _section(counts: Counts, series: Series) -> dict[str, Any]:
    compared = counts.compared[series.place]
    now, before = (each.by(datetime.date) for each in compared)
    hours = sorted(series.slots, key=lambda slot: -slot[1].traffic)[:_BUSIEST]
    return {
        "series": series,
        "compared": [each.total for each in compared],
        "daily": _daily(None, counts, series),
        "days": [
            (day, sums, now.get(day, Sums()), before.get(day, Sums()))
            for day, sums in series.by(datetime.date).items()
        ],
        "grid": _grid(counts.period, series),
        "busiest": [(start, sums) for start, sums in hours if sums.traffic],
        "stays": stays("Visits by their length", Counter(map(stay_class, series.stays))),
        "median": median(series.stays) if series.stays else None,
    }


def _change(now: Sums, before: Sums) -> int | None:
    """In percent."""
    return round(100 * (now.traffic / before.traffic - 1)) if before.traffic else None


def _is_uneven(inward: int, outward: int) -> bool:
    """Two people, or a twentieth of all, are no cause for alarm."""
    return abs(inward - outward) > max(2, inward / 20, outward / 20)


def _bar(label: str, tick: str, series: Series, sums: Sums) -> Bar:
    values = list(series.counts(sums).values())
    return Bar(label, tick, values, sums.share, sums.doubtful_share, sums.elapsed)


def _daily(title: str | None, counts: Counts, series: Series, limit: int | None = None) -> Chart:
    first, lag = counts.period.start.date(), counts.period.lag
    is_weekly = len(counts.period.days) > _MOST_DAY_BARS
    title = title or ("Each week" if is_weekly else "Each day")

    def group(start: datetime) -> date:
        day = start.date()
        return max(day - timedelta(day.weekday()), first) if is_weekly else day

    def bar(day: date, sums: Sums) -> Bar:
        label = "The week from " * is_weekly + day_text(day)
        label += " so far" * (day == group(counts.now))
        tick = f"{day:%a} {day.day}" if len(counts.period.days) < 15 else f"{day.day} {day:%b}"
        return _bar(label, tick, series, sums)

    bars, compared = [], [each.by(group) for each in counts.compared.get(series.place, ())]
    for day, sums in series.by(group).items():
        bars.append(own := bar(day, sums))
        if compared and day in compared[0]:
            now, then = (each[day] for each in compared)
            before = bar(day - lag, then)
            if sums.elapsed - now.elapsed > NOTICED:
                before = replace(before, label=f"{before.label}, in the same hours")
            if now.traffic >= _COMPARABLE * sums.traffic:
                bars[-1] = replace(own, before=before)
            else:  # an outline beside the whole bar would show an outage as growth
                both = f"In the {duration(now.elapsed)} that both observed"
                remark = f"{both}: {now.traffic:,} in all, and {then.traffic:,} before"
                bars[-1] = replace(own, remark=remark)
    names = ["at most"] if series.place.kind == "occupancy" else list(series.counts(Sums()))
    return Chart(title, names, bars, limit)


def _grid(period: Period, series: Series) -> Grid:
    hours, totals = defaultdict(list), series.by(lambda start: (start.weekday(), start.hour))
    for start, sums in series.slots:
        hours[start.weekday(), start.hour].append(sums)

    def cell(weekday: int, hour: int) -> Bar | None:
        if not (every := hours.get((weekday, hour))):
            return None
        # An hour in which the camera was down or in doubt must not pull the mean down.
        total = totals[weekday, hour]
        best = max(every, key=lambda sums: (sums.sound, sums.observed, sums.traffic))
        used = [sums for sums in every if sums.sound > max(best.sound - NOTICED, 0)] or [best]
        label = f"{_WEEKDAYS[weekday]}, {hour:02}:00 to {hour + 1:02}:00"
        observed = min(total.share, best.elapsed / HOUR)  # the only one may not be over yet
        remark = f"This rests on {len(used)} of {len(every)} days" * (used != every)
        mean = fmean(sums.traffic for sums in used)
        return Bar(label, "", [mean], observed, total.doubtful_share, HOUR, remark=remark)

    rows = {
        _WEEKDAYS[weekday][:3]: [cell(weekday, hour) for hour in period.hours]
        for weekday in sorted({weekday for weekday, _ in hours})
    }
    unit = "crossings" if series.place.kind == "line" else "visits"
    return Grid("A mean hour of each weekday", unit, [f"{hour:02}" for hour in period.hours], rows)
