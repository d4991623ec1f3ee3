"""`pedhog track`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detector.base import defaults
from detector.base.defaults import CameraKind, TrackFormat
from detector.cli import count, options
from detector.cli.console import complain, counted, say, write_stdout

EXAMPLE = "pedhog track door.mp4 --line door=400,100,400,570 --draw drawn/ --report door.html"

_INPUT_HELP = "Videos, folders of frames, stream URLs, camera:N, or - for stdin."
_HEIGHT_HELP = "Shortest person to look for. Default: chosen from the footage."
_FPS_HELP = "The rate of a folder of frames, or of a raw stream that states none."
_CAMERA_HELP = "A fixed camera is scanned only where something happens."


def track(
    inputs: Annotated[list[str] | None, Argument(metavar="INPUT", help=_INPUT_HELP)] = None,
    site: count.Site = None,
    model: options.ModelOption = defaults.MODEL,
    preset: options.Preset = options.DEFAULT_PRESET,
    linear: options.Linear = False,
    threshold: options.Threshold = None,
    min_height: Annotated[float | None, Option(metavar="PX", help=_HEIGHT_HELP)] = None,
    max_height: options.MaxHeight = None,
    threads: options.Threads = None,
    start: options.Start = 0.0,
    end: options.End = None,
    every: options.Every = 1,
    rotate: options.Rotate = None,
    frame_aspect: options.FrameAspect = None,
    fps: Annotated[float | None, Option(metavar="N", help=_FPS_HELP)] = None,
    join: Annotated[bool, Option("--join", help="Read the files as one recording.")] = False,
    online: Annotated[bool, Option("--online", help="Do not look ahead in a file.")] = False,
    camera: Annotated[CameraKind, Option(help=_CAMERA_HELP)] = CameraKind(defaults.CAMERA),  # noqa: B008
    reconnect: options.Reconnect = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the tracks here; - is stdout.")
    ] = None,
    format: Annotated[
        TrackFormat | None, Option("--format", help="Default: by the ending of --out.")
    ] = None,
    draw: Annotated[
        Path | None, Option(metavar="DIR", help="Write videos with tracks and counts here.")
    ] = None,
    show: options.Show = False,
    line: count.Lines = None,
    zone: count.Zones = None,
    ignore: count.Ignore = None,
    anchor: count.Anchor = None,
    min_stay: count.MinStay = 0.0,
    interval: count.Seconds = None,
    events: count.Events = None,
    counts: count.Counts = None,
    report: count.Report = None,
    no_pictures: count.NoPictures = False,
    as_json: options.Json = False,
) -> None:
    """Follow people through video, and count them at lines and in zones."""
    given = dict(locals(), source=inputs or None, pictures=not no_pictures)
    from detector.cli.running import Terminal
    from detector.counting.outputs import OutputFiles
    from detector.counting.track import TrackingRun
    from detector.io.media.inputs import Kind

    files = OutputFiles.of(given, write_stdout)
    run = TrackingRun.of(given, files)
    terminal = Terminal(run)
    terminal.follow()
    # A reader such as `head` may have had enough, but not if that cuts other outputs short.
    is_stream = any(source.kind is Kind.LIVE for source in run.sources)
    has_more = files.paths or files.draw or (is_stream and not files.out)
    is_cut_short = run.outputs.reader_left and has_more
    if is_cut_short or not run.outputs.reader_left:
        count.print_summary(run.censuses, as_json, files)
        pace = f"{terminal.seconds:.1f} s, {terminal.frames / terminal.seconds:.1f} a second"
        done = [f"Tracked {counted(terminal.frames, 'frame')} in {pace}.", *terminal.troubles()]
        say(" ".join(["Interrupted."] * terminal.was_interrupted + done))
    if is_cut_short:
        complain("stopped, as the program that read stdout has ended; the counts so far are kept")
    if terminal.status or is_cut_short:
        raise Exit(terminal.status or 1)
