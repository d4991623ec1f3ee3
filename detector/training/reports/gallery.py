"""What the pages on a model share: galleries of boxes, and figures."""

import io
import os
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from detector.base.errors import PedhogError
from detector.detection.model import Model
from detector.io.media.images import read_image
from detector.pictures.overlay import draw_thumbnail
from detector.pictures.pages.rendering import image_address, write_page
from detector.training.reports.history import Example

SHOWN = 36
"""The most pictures in one gallery."""


def write_model_page(
    path: str | Path,
    template: str,
    model: Model,
    names: dict[Path, str] | None = None,
    **values: Any,
) -> None:
    """Write a template that extends `gallery.html`. `names` stand in for the images' paths."""
    cards = partial(_cards, aspect=model.object_aspect, names=names)
    values |= {"cards": cards, "spread": _spread, "shown": SHOWN}
    write_page(path, template, model=model, training=model.training, **values)


def figure_address(figure: Figure) -> str:
    encoded = io.BytesIO()
    with warnings.catch_warnings():
        # The font may lack a label's letters, which the page's own heading shows anyway.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(encoded, format="png", dpi=1600 / figure.get_figwidth())
    return image_address("png", encoded.getvalue())


def _spread(examples: list[Example]) -> list[Example]:
    return examples[:: len(examples) // SHOWN + 1]


def _cards(
    examples: Sequence[Example], aspect: float, names: dict[Path, str] | None
) -> list[dict[str, Any]]:
    # Files in different folders may share a name, so as much of the path stays as differs.
    folder = os.path.commonpath([example.path.absolute().parent for example in examples])
    return [
        {
            "path": names[example.path] if names else example.path,
            "name": names[example.path] if names else example.path.absolute().relative_to(folder),
            "box": ", ".join(str(round(float(edge))) for edge in example.box),
            "score": example.score,
            "picture": _thumbnail(example, aspect),
        }
        for example in examples[:SHOWN]
    ]


def _thumbnail(example: Example, aspect: float) -> str | None:
    try:
        pixels = read_image(example.path)
    except PedhogError:  # one file that has gone since training must not cost the whole page
        return None
    encoded = io.BytesIO()
    draw_thumbnail(pixels, example.box, aspect).save(encoded, "JPEG", quality=85, subsampling=0)
    return image_address("jpeg", encoded.getvalue())
