"""`pedhog prelabel`"""

from typer import Exit

from detector.base.wording import counted
from detector.cli.console import complain, progress_bar, say
from detector.cli.options import Inputs, with_options
from detector.detection.options import SearchOptions
from detector.io.options import FOR_VIDEO_ONLY, ReadingOptions
from detector.training.adapting.options import PrelabelOptions

EXAMPLE = "pedhog prelabel door.mp4 --frames 20 --out door-labels"


@with_options(required="out", without=(*FOR_VIDEO_ONLY, "reconnect"))
def prelabel(
    inputs: Inputs, *, options: PrelabelOptions, search: SearchOptions, reading: ReadingOptions
) -> None:
    """Write frames with proposed boxes, to correct in a labelling tool and train on."""
    out = options.out
    try:
        from detector.training.adapting import prelabelling

        with progress_bar() as progress:
            written = prelabelling.prelabel(inputs, options, search, reading, progress)
    except KeyboardInterrupt:
        complain(f"interrupted; {out} was not written")
        raise Exit(130) from None
    for failure in written.failures:
        complain(failure)
    boxes = sum(len(image.boxes) for image in written.images)
    advice = "Correct them before training: a missing box is learned as background."
    say(
        f"Wrote {counted(len(written.images), 'image')} of {written.scanned:,} scanned to {out}, "
        f"with {counted(boxes, 'proposed box', 'proposed boxes')} of '{written.label}'. "
        + (advice if boxes else "For smaller objects, lower --min-height.")
    )
    if written.failures:
        raise Exit(1)
