"""`pedhog track`"""

from typing import Annotated

from typer import Argument, Exit

from detector.base.wording import counted
from detector.cli import count
from detector.cli.console import complain, progress_bar, say, write_stdout
from detector.cli.options import Json, Show, with_options
from detector.counting.options import CameraOptions, RunOptions

EXAMPLE = "pedhog track door.mp4 --line door=400,100,400,570 --draw drawn/ --report door.html"

_INPUT_HELP = "Videos, folders of frames, stream URLs, camera:N, or - for stdin."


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
        count.print_summary(run.counters, as_json, files)
        pace = f"{terminal.seconds:.1f} s, {terminal.frames / terminal.seconds:.1f} a second"
        done = [f"Tracked {counted(terminal.frames, 'frame')} in {pace}.", *terminal.troubles()]
        say(" ".join(["Interrupted."] * terminal.was_interrupted + done))
    if is_cut_short:
        complain("stopped, as the program that read stdout has ended; the counts so far are kept")
    if terminal.status or is_cut_short:
        raise Exit(terminal.status or 1)
