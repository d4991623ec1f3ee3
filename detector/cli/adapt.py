"""`pedhog adapt`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detector.base import defaults
from detector.cli import options
from detector.cli.console import complain, progress_bar, say
from detector.cli.count import Ignore

EXAMPLE = "pedhog adapt door.mp4 --out door.npz --report door.html"

_INPUT_HELP = "Videos or folders of frames from one camera, or its live stream with --end."


def adapt(
    inputs: Annotated[list[str], Argument(metavar="INPUT", help=_INPUT_HELP)],
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write, as NAME.npz.")],
    model: options.ModelOption = defaults.MODEL,
    start: options.Start = 0.0,
    end: options.End = None,
    fps: Annotated[
        float | None, Option(metavar="N", help="The frame rate of a folder of frames.")
    ] = None,
    rotate: options.Rotate = None,
    frame_aspect: options.FrameAspect = None,
    threads: options.Threads = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page on what was learned.")
    ] = None,
    from_motion: Annotated[
        bool,
        Option("--from-motion", help="Learn whatever moves, people or not."),
    ] = False,
    label: Annotated[
        str | None, Option(metavar="NAME", help="What --from-motion learns, if it is not people.")
    ] = None,
    ignore: Ignore = None,
) -> None:
    """Teach a model your own camera, without labels."""
    from detector.training.adapting import run as adapting

    try:
        with progress_bar() as progress:
            adapting.adapt(
                inputs,
                model=model,
                out=out,
                start=start,
                end=end,
                fps=fps,
                rotate=rotate,
                frame_aspect=frame_aspect,
                threads=threads,
                report=report,
                progress=progress,
                from_motion=from_motion,
                label=label,
                ignore=ignore or (),
            )
    except KeyboardInterrupt:
        complain("stopped: no model was written, and the copied frames are deleted")
        raise Exit(130) from None
    say(f"Wrote {out}" + (f" and {report}" if report else "") + f". Use it with --model {out}")
