"""`pedhog count`, and the counting that `pedhog track` shares with it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from detector.base import defaults
from detector.base.errors import ReaderGone
from detector.cli import options
from detector.cli.console import counted, say, write_stdout

if TYPE_CHECKING:
    from detector.counting.census import Census
    from detector.counting.outputs import OutputFiles

EXAMPLE = "pedhog count tracks.jsonl --line door=400,100,400,570 --counts counts.csv"

Lines = Annotated[
    list[str] | None,
    Option(
        "--line",
        metavar="NAME=X0,Y0,X1,Y1",
        help="Count who crosses it, in pixels or %. Drawn from left to right, 'in' is downwards.",
    ),
]
Zones = Annotated[
    list[str] | None,
    Option("--zone", metavar="NAME=X,Y,X,Y,X,Y...", help="Count the visits to this polygon."),
]
Seconds = Annotated[
    float | None,
    Option(metavar="SECONDS", help=f"For --counts and --report. Default: {defaults.INTERVAL:g}."),
]
Events = Annotated[
    Path | None, Option(metavar="FILE.jsonl", help="Write each crossing and visit; - is stdout.")
]
Counts = Annotated[
    Path | None, Option(metavar="FILE.csv", help="Write the counts of each interval.")
]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a page with paths, counts and people.")
]
NoPictures = Annotated[
    bool, Option("--no-pictures", help="Keep all pictures of the footage out of the report.")
]
Site = Annotated[
    Path | None, Option(metavar="SITE.toml", help="Cameras that each have their own settings.")
]
Anchor = Annotated[
    defaults.Anchor | None,
    Option(case_sensitive=False, help="The point that is counted. Default: as the model says."),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="X,Y,X,Y,X,Y...", help="Leave out whoever is in this polygon.")
]
MinStay = Annotated[float, Option(metavar="SECONDS", help="A shorter stay in a zone is no visit.")]


def count(
    tracks: Annotated[
        list[Path], Argument(metavar="TRACKS", help="What pedhog track --out wrote.")
    ],
    line: Lines = None,
    zone: Zones = None,
    ignore: Ignore = None,
    anchor: Anchor = None,
    min_stay: MinStay = 0.0,
    site: Site = None,
    source: Annotated[str | None, Option(metavar="NAME", help="Count this source alone.")] = None,
    interval: Seconds = None,
    events: Events = None,
    counts: Counts = None,
    report: Report = None,
    no_pictures: NoPictures = False,
    as_json: options.Json = False,
    fps: Annotated[float | None, Option(metavar="N", help="The frame rate of a MOT file.")] = None,
    rotate: options.Rotate = None,
    frame_aspect: options.FrameAspect = None,
) -> None:
    """Count saved tracks at lines and in zones, without scanning again."""
    given = dict(locals(), pictures=not no_pictures)
    from detector.cli.interrupts import Interrupts
    from detector.counting.count import CountingRun
    from detector.counting.outputs import OutputFiles

    files, interrupts = OutputFiles.of(given, write_stdout), Interrupts()
    run = CountingRun(given, files)
    with interrupts.ending_block():
        run.count(interrupts.held)
    if not run.outputs.reader_left:
        print_summary(run.censuses, as_json, files)
    if interrupts.status:
        say("Interrupted.")
        raise Exit(interrupts.status)


def print_summary(censuses: Sequence["Census"], as_json: bool, files: "OutputFiles") -> None:
    """On stdout, unless something else is written there."""
    censuses = [census for census in censuses if census.frames or census.unobserved]
    if as_json:
        lines = [json.dumps({"sources": [census.summary() for census in censuses]})]
    else:
        lines = [line for census in censuses for line in _sentences(census)]
    with suppress(ReaderGone):
        for line in lines:
            say(line) if files.use_stdout else write_stdout(line + "\n")


def _sentences(census: "Census") -> Iterator[str]:
    summary = census.summary()
    people = counted(summary["people"], *census.nouns)
    camera = f", from a {census.camera} camera" if census.camera else ""
    source = census.source if defaults.is_plain_text(census.source) else repr(census.source)
    yield f"{source}: {people} in {counted(census.frames, 'frame')}{camera}."
    for name, line in summary["lines"].items():
        yield f"  {name}: {line['in']:,} in, {line['out']:,} out"
    for name, zone in summary["zones"].items():
        visits = f"  {name}: {counted(zone['visits'], 'visit')}"
        if zone["visits"]:
            visits += f" of {zone['mean_seconds'] or 0:.1f} s on average"
            visits += f", at most {zone['most_at_once']} at once"
        yield visits
    if census.unobserved:
        decimals = int(census.unobserved < 10)
        yield f"  It was not observed for {census.unobserved:,.{decimals}f} s."
    yield from (f"  {note}" for note in census.notes)
