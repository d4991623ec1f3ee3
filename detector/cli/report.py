"""`pedhog report`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from detector.base.errors import OptionError
from detector.base.wording import counted, share
from detector.cli import options
from detector.cli.console import complain, print_lines, say

if TYPE_CHECKING:
    from detector.service.store.counts import Series

_FROM_HELP = "The first day. Default: a week before the last."
_TO_HELP = "The last day. Default: today."
_HOURS_HELP = "Count only these hours of each day."
_OUT_HELP = "Default: a page that is named after the store and the days."
_INTERVAL_HELP = "Of each row. Default: hour in CSV, day in JSON."


def report(
    store: Annotated[Path, Argument(metavar="STORE", help="The store that pedhog serve writes.")],
    first: Annotated[str | None, Option("--from", metavar="DATE", help=_FROM_HELP)] = None,
    last: Annotated[str | None, Option("--to", metavar="DATE", help=_TO_HELP)] = None,
    hours: Annotated[str | None, Option(metavar="9-18", help=_HOURS_HELP)] = None,
    out: Annotated[Path | None, Option(metavar="FILE.html|.csv|.json", help=_OUT_HELP)] = None,
    as_json: options.Json = False,
    interval: Annotated[str | None, Option(metavar="hour|day|SECONDS", help=_INTERVAL_HELP)] = None,
) -> None:
    """Write a page or a table of the counts in a store, for a week or any other days."""
    from detector.base.files.atomic import atomic_path, protect_inputs
    from detector.counting.local_time import DAY, HOUR
    from detector.service.store import report as formats
    from detector.service.store.counts import parse_interval, read_counts

    ending = out.suffix.lower() if out else None if as_json else ".html"
    if ending not in (None, ".html", ".htm", ".csv", ".json"):
        raise OptionError(f"--out {out}: the name must end in .html, .csv or .json")
    is_page = ending in (".html", ".htm")
    if is_page and interval is not None:
        raise OptionError("--interval is for CSV and JSON; the page always shows days and hours")
    protect_inputs([out], [store])
    seconds = None if interval is None else parse_interval(interval)
    counts = read_counts(store, first, last, hours, seconds or HOUR)
    wants_json = as_json or ending == ".json"
    json_text = json.dumps(formats.as_json(counts, seconds or DAY)) if wants_json else ""
    if nothing := formats.nothing_observed(counts):
        complain(f"{store}: {nothing}")
    if ending:
        days = f"{counts.period.start.date()}-to-{counts.period.last_day}"
        out = out or Path(f"{store.stem}-{days}.html")
        if ending == ".csv":
            text = formats.as_csv(counts, seconds or HOUR)
        else:
            text = formats.as_page(counts) if is_page else f"{json_text}\n"
        with atomic_path(out) as scratch:
            scratch.write_text(text, encoding="utf-8")
        say(f"Wrote {out}.")
    if as_json:
        print_lines(json_text)
    elif not nothing:
        every = *counts.series, *(series for _, series in counts.rooms)
        print_lines(formats.dates_text(counts.period), *(f"  {_sentence(each)}" for each in every))


def _sentence(series: "Series") -> str:
    total = series.total
    if not total.is_known:
        return f"{series.place.title}: not observed"
    text = f"{total.inward:,} in, {total.outward:,} out"
    if series.place.kind == "zone":
        text = counted(total.visits, "visit")
        text += f" of {total.mean_seconds:.1f} s on average" if total.ended else ""
    elif series.place.kind == "occupancy":
        text = f"at most {total.peak[0]:,} inside"
    doubt = f", and doubtful {share(total.doubtful_share)} of it" * bool(total.doubtful)
    return f"{series.place.title}: {text}; observed {share(total.share)} of the time{doubt}"
