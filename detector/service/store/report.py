"""A store's counts as a page, as charts for the service, as JSON and as CSV."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from detector.base.wording import day_text, share
from detector.counting.local_time import DAY, HOUR
from detector.io.records.formats import as_text, csv_text
from detector.pictures.pages.charts import WHOLE, Bar, Chart, Grid, stay_class, stays
from detector.pictures.pages.rendering import render
from detector.service.store.counts import Counts, Period, Series, Sums, parse_interval, read_counts

_FIGURES = ("in", "out", "visits", "mean_seconds")
_COLUMNS = ("source", "start", "end", "observed_seconds", "kind", "name", *_FIGURES)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MOST_DAY_BARS = 62  # in a period of more days, a bar is a week
_BUSIEST = 5  # so many of the busiest hours are listed


def counts_json(
    store: Path, first: str | None = None, last: str | None = None, interval: str | None = None
) -> dict[str, Any]:
    seconds = parse_interval(interval) if interval else DAY
    return as_json(read_counts(store, first, last, interval=seconds), seconds)


def week_charts(store: Path) -> str:
    """A part of a page, with the last seven days and today."""
    counts = read_counts(store)
    week = [_daily(series.place.title, counts, series) for series in counts.series]
    return render("service/store/week.html", week=week)


def as_json(counts: Counts, interval: int) -> dict[str, Any]:
    def totals(period: Period, every: Iterable[Series]) -> dict[str, Any]:
        kinds: dict[str, dict[str, Any]] = {"lines": {}, "zones": {}}
        for each in every:
            observed = {"observed_share": round(each.total.share, 6)}
            kinds[f"{each.place.kind}s"][each.place.title] = each.figures(each.total) | observed
        return {"from": period.start.isoformat(), "to": period.end.isoformat(), **kinds}

    return totals(counts.period, counts.series) | {
        "timezone": str(counts.now.tzinfo),
        "before": totals(counts.period.before(counts.now), counts.before.values()),
        "intervals": list(_rows(counts, interval)),
    }


def as_csv(counts: Counts, interval: int) -> str:
    rows = _rows(counts, interval)
    safe = (row | {key: as_text(row[key]) for key in ("source", "name")} for row in rows)
    return ",".join(_COLUMNS) + "\n" + csv_text(map(row.get, _COLUMNS) for row in safe)


def as_page(counts: Counts) -> str:
    return render(
        "service/store/report.html",
        counts=counts,
        dates=dates_text(counts.period),
        dates_before=dates_text(counts.period.before(counts.now)),
        sections=[_section(counts, series) for series in counts.series],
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
            row = dict(zip(_COLUMNS, cells, strict=False))
            yield row | (figures if sums.is_known else dict.fromkeys(figures))


def _section(counts: Counts, series: Series) -> dict[str, Any]:
    before = counts.before[series.place]
    earlier = before.by(lambda start: start.date() + counts.period.lag)
    days = series.by(datetime.date)
    hours = sorted(series.slots, key=lambda slot: -slot[1].traffic)[:_BUSIEST]
    return {
        "series": series,
        "before": before.total,
        "change": _change(series, before.total),
        "daily": _daily(None, counts, series),
        "days": [(day, sums, earlier.get(day, Sums())) for day, sums in days.items()],
        "grid": _grid(counts.period, series),
        "busiest": [(start, sums) for start, sums in hours if sums.traffic],
        "stays": stays("Visits by their length", Counter(map(stay_class, series.stays.tolist()))),
        "median": float(np.median(series.stays)) if len(series.stays) else None,
    }


def _change(series: Series, before: Sums) -> str:
    if not before.is_known:
        return "The period before was not observed"
    total, then = series.total, series.counts(before)
    text = "Before: " + ", ".join(f"{count:,} {name}" for name, count in then.items())
    # A camera that was down for a day would otherwise read as fewer visitors.
    if min(total.share, before.share) < WHOLE * max(total.share, before.share):
        return f"{text}, with {share(before.share)} observed"
    if not before.traffic:
        return text
    percent = round(100 * (total.traffic / before.traffic - 1))
    return f"{'Up' if percent > 0 else 'Down'} {abs(percent)}%. {text}" if percent else text


def _daily(title: str | None, counts: Counts, series: Series) -> Chart:
    first, lag = counts.period.start.date(), counts.period.lag
    is_weekly = len(counts.period.days) > _MOST_DAY_BARS
    title = title or ("Each week" if is_weekly else "Each day")

    def group(day: date) -> date:
        return max(day - timedelta(day.weekday()), first) if is_weekly else day

    def bar(day: date, sums: Sums, earlier: Bar | None = None) -> Bar:
        label = "The week from " * is_weekly + day_text(day)
        label += " so far" * (day == group(counts.now.date()))
        tick = f"{day:%a} {day.day}" if len(counts.period.days) < 15 else f"{day.day} {day:%b}"
        return Bar(label, tick, list(series.counts(sums).values()), sums.share, earlier)

    earlier = counts.before[series.place].by(lambda start: group(start.date() + lag))
    bars = [
        bar(day, sums, bar(day - lag, earlier.get(day, Sums())))
        for day, sums in series.by(lambda start: group(start.date())).items()
    ]
    return Chart(title, list(series.counts(Sums())), bars)


def _grid(period: Period, series: Series) -> Grid:
    hours = defaultdict(list)
    for start, sums in series.slots:
        hours[start.weekday(), start.hour].append(sums)

    def cell(weekday: int, hour: int) -> Bar | None:
        if not (every := hours.get((weekday, hour))):
            return None
        # An hour in which the camera was down must not pull the mean down.
        used = [sums for sums in every if sums.observed >= WHOLE * HOUR]
        used = used or [max(every, key=lambda sums: (sums.observed, sums.traffic))]
        label = f"{_WEEKDAYS[weekday]}, {hour:02}:00 to {hour + 1:02}:00"
        observed = fmean(sums.observed for sums in used) / HOUR
        return Bar(label, "", [fmean(sums.traffic for sums in used)], observed)

    rows = {
        _WEEKDAYS[weekday][:3]: [cell(weekday, hour) for hour in period.hours]
        for weekday in sorted({weekday for weekday, _ in hours})
    }
    unit = "crossings" if series.place.kind == "line" else "visits"
    return Grid("A mean hour of each weekday", unit, [f"{hour:02}" for hour in period.hours], rows)
