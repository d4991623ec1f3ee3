"""`pedhog track`, `count` and `serve`"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from detector.base import defaults
from detector.base.errors import ReaderGone
from detector.base.wording import counted
from detector.cli.console import complain, interrupts, progress_bar, say, write_stdout
from detector.cli.options import Json, Show, with_options
from detector.counting.options import TRACKING_ONLY, CameraOptions, RunOptions

if TYPE_CHECKING:
    from detector.counting.counter import SourceCounter
    from detector.counting.outputs import OutputFiles

_INPUT_HELP = "Videos, folders of frames, stream URLs, camera:N, or - for stdin."
_SITE_HELP = "The cameras and their lines. `pedhog demo --serve` leaves one to copy."


@with_options()
def track(
    inputs: Annotated[list[str] | None, Argument(metavar="INPUT", help=_INPUT_HELP)] = None,
    *,
    settings: CameraOptions,
    options: RunOptions,
    show: Show = False,
    as_json: Json = False,
) -> None:
    """Follow people through video, and count them at lines and in zones."""
    from detector.cli.running import Terminal
    from detector.counting.outputs import OutputFiles
    from detector.counting.track import TrackingRun
    from detector.io.media.inputs import Kind

    files = OutputFiles(options, write_stdout)
    with progress_bar() as progress:
        run = TrackingRun.of(inputs or None, settings, files, show, progress)
    terminal = Terminal(run)
    terminal.follow()
    # A reader such as `head` may have had enough, but not if that cuts other outputs short.
    is_stream = any(source.kind is Kind.LIVE for source in run.sources)
    has_more = files.paths or options.draw or (is_stream and not options.out)
    is_cut_short = run.outputs.reader_left and has_more
    if is_cut_short or not run.outputs.reader_left:
        _print_summary(run.counters, as_json, files)
        terminal.summarise(f"Tracked {counted(terminal.frames, 'frame')} in {terminal.pace}.")
    if is_cut_short:
        complain("stopped, as the program that read stdout has ended; the counts so far are kept")
    if terminal.status or is_cut_short:
        raise Exit(terminal.status or 1)


@with_options(without=TRACKING_ONLY)
def count(
    tracks: Annotated[
        list[Path], Argument(metavar="TRACKS", help="What pedhog track --out wrote.")
    ],
    *,
    source: Annotated[str | None, Option(metavar="NAME", help="Count this source alone.")] = None,
    settings: CameraOptions,
    options: RunOptions,
    as_json: Json = False,
) -> None:
    """Count saved tracks at lines and in zones, without scanning again."""
    from detector.counting.count import CountingRun
    from detector.counting.outputs import OutputFiles

    files = OutputFiles(options, write_stdout)
    run = CountingRun(tracks, source, settings, files)
    with suppress(KeyboardInterrupt):
        run.count(interrupts.held)
    if not run.outputs.reader_left:
        _print_summary(run.counters, as_json, files)
    if interrupts.status:
        say("Interrupted.")
        raise Exit(interrupts.status)


def _print_summary(
    counters: Sequence["SourceCounter"], as_json: bool, files: "OutputFiles"
) -> None:
    """On stdout, unless something else is written there."""
    counters = [counter for counter in counters if counter.frames or counter.unobserved]
    if as_json:
        lines = [json.dumps({"sources": [counter.summary() for counter in counters]})]
    else:
        lines = [line for counter in counters for line in _sentences(counter)]
    with suppress(ReaderGone):
        for line in lines:
            say(line) if files.use_stdout else write_stdout(line + "\n")


def _sentences(counter: "SourceCounter") -> Iterator[str]:
    summary = counter.summary()
    people = counted(summary["people"], *counter.nouns)
    camera = f", from a {counter.camera} camera" if counter.camera else ""
    source = counter.source if defaults.is_plain_text(counter.source) else repr(counter.source)
    yield f"{source}: {people} in {counted(counter.frames, 'frame')}{camera}."
    for name, line in summary["lines"].items():
        yield f"  {name}: {line['in']:,} in, {line['out']:,} out"
    for name, zone in summary["zones"].items():
        visits = f"  {name}: {counted(zone['visits'], 'visit')}"
        if zone["visits"]:
            visits += f" of {zone['mean_seconds'] or 0:.1f} s on average"
            visits += f", at most {zone['most_at_once']} at once"
        yield visits
    if counter.unobserved:
        decimals = int(counter.unobserved < 10)
        yield f"  It was not observed for {counter.unobserved:,.{decimals}f} s."
    yield from (f"  {note}" for note in counter.notes)


def serve(site: Annotated[Path, Argument(metavar="SITE.toml", help=_SITE_HELP)]) -> None:
    """Count a site's cameras for months, with a store, a web page and MQTT."""
    with suppress(KeyboardInterrupt), interrupts.held():
        from detector.service import run

        run.serve(site, interrupts.has_come)
