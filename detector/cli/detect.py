"""`pedhog detect`"""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from detector.base import defaults
from detector.base.options import Typed
from detector.base.wording import counted
from detector.cli.console import write_stdout
from detector.cli.options import Inputs, Show, with_options
from detector.detection.options import MIN_HEIGHT_HELP, DetectOptions, SearchOptions
from detector.io.options import FOR_VIDEO_ONLY, ReadingOptions

if TYPE_CHECKING:
    from detector.cli.running import Terminal
    from detector.detection.detector import Detector


_HEIGHT_HELP = f"{MIN_HEIGHT_HELP} With auto, it is chosen from a sample of the inputs."


@with_options(without=(*FOR_VIDEO_ONLY, "min_height"))
def detect(
    inputs: Inputs,
    *,
    search: SearchOptions,
    min_height: Annotated[str | None, Option(metavar="PX|auto", help=_HEIGHT_HELP)] = None,
    reading: ReadingOptions,
    options: DetectOptions,
    show: Show = False,
) -> None:
    """Find people in images, video and live streams."""
    from detector.cli.running import Terminal
    from detector.detection.run import detection_run
    from detector.io.records.formats import format_by_ending
    from detector.pictures.overlay import draw_boxes

    is_auto = str(min_height).strip().lower() == "auto"
    if min_height and not is_auto:
        search = SearchOptions.of(**search.given, min_height=Typed(min_height))
    usual = "table" if sys.stdout.isatty() else "jsonl"
    usual = format_by_ending(options.out) if options.out else usual
    options = options.model_copy(update={"format": options.format or usual})
    with detection_run(
        inputs, search, reading, options, write_stdout, draw_boxes, show=show, choose_height=is_auto
    ) as (run, records, detector):
        terminal = Terminal(run)
        terminal.follow()
    terminal.failures += records.refused
    if not run.outputs.reader_left:
        terminal.summarise(*_sentences(terminal, detector))
    if terminal.status:
        raise Exit(terminal.status)


def _sentences(run: "Terminal", detector: "Detector") -> Iterator[str]:
    from detector.detection.detector import search_of

    noun = defaults.nouns(detector.model.label)
    counts = {"image": run.images, "frame": run.frames}
    scanned = " and ".join(counted(n, what) for what, n in counts.items() if n) or "0 images"
    starts = sorted(search_of(detector, size).cascade.min_height for size in run.sizes)
    ends = starts[:1] + starts[-1:] or [detector.min_height]
    shortest = "–".join(dict.fromkeys(f"{round(height, 1):g}" for height in ends))
    tallest = "up" if detector.max_height is None else f"to {detector.max_height:g} px"
    yield f"Found {counted(run.found, *noun)} in {scanned}; {run.pace}."
    yield f"Scanned heights from {shortest} px {tallest}."
    if sum(counts.values()) and not run.found:
        yield f"For smaller {noun[1]}, lower --min-height."
