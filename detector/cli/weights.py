"""`pedhog weights`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from detector import defaults
from detector.cli import options
from detector.cli.picture_path import check_picture_path

EXAMPLE = "pedhog weights dalal-triggs --image street.jpg --out weights.png"

_IMAGE_HELP = (
    "The test window, or a photo whose best detection is used. Default: the mean positive."
)


def weights(
    out: Annotated[Path, Option(metavar="FILE", help="The picture: PNG, SVG or PDF.")],
    model: options.ModelArgument = defaults.MODEL,
    image: Annotated[Path | None, Option(metavar="CROP", help=_IMAGE_HELP)] = None,
) -> None:
    """Draw what the SVM learned: its positive and negative weights."""
    from detector.explanation.weights import plot_weights
    from detector.plots.saving import save_figure

    check_picture_path(out, image)
    save_figure(plot_weights(model, image), out)
