"""`pedhog weights`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from detector.base import defaults
from detector.cli import options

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
    from detector.base.files.atomic import protect_inputs
    from detector.pictures.saving import check_figure_path, save_figure
    from detector.pictures.weights import plot_weights

    check_figure_path(out)
    protect_inputs([out], [image, model])
    save_figure(plot_weights(model, image), out)
