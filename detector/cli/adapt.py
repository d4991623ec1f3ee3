"""`pedhog adapt`"""

from typing import Annotated

from typer import Argument, Exit

from detector.cli.console import complain, progress_bar, say
from detector.cli.options import with_options
from detector.io.options import ReadingOptions
from detector.training.adapting.options import NOT_FOR_ADAPTING, AdaptOptions

EXAMPLE = "pedhog adapt door.mp4 --out door.npz --report door.html"

_INPUT_HELP = "Videos or folders of frames from one camera, or its live stream with --end."


@with_options(required="out", without=NOT_FOR_ADAPTING)
def adapt(
    inputs: Annotated[list[str], Argument(metavar="INPUT", help=_INPUT_HELP)],
    *,
    options: AdaptOptions,
    reading: ReadingOptions,
) -> None:
    """Teach a model your own camera, without labels."""
    from detector.training.adapting import run as adapting

    try:
        with progress_bar() as progress:
            adapting.adapt(inputs, options=options, reading=reading, progress=progress)
    except KeyboardInterrupt:
        complain("stopped: no model was written, and the copied frames are deleted")
        raise Exit(130) from None
    out, report = options.out, options.report
    say(f"Wrote {out}" + (f" and {report}" if report else "") + f". Use it with --model {out}")
