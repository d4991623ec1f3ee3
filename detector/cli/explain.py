"""`pedhog explain`"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from detector.base.errors import OptionError
from detector.cli.options import with_options
from detector.detection.options import SearchOptions

if TYPE_CHECKING:
    from detector.pictures.explanation.scan import Evidence

EXAMPLE = "pedhog explain street.jpg --box 191,158,220,230 --out why.png"

_BOX_HELP = "One object, in pixels: say whether it was found, or else why not."


@with_options(without=["threads"])
def explain(
    image: Annotated[Path, Argument(metavar="IMAGE", help="A photo.")],
    out: Annotated[Path, Option(metavar="FILE", help="The picture: PNG, SVG or PDF.")],
    box: Annotated[str | None, Option(metavar="X0,Y0,X1,Y1", help=_BOX_HELP)] = None,
    *,
    search: SearchOptions,
) -> None:
    """Show the evidence for each detection, or why a person was missed."""
    from detector.base.files.atomic import protect_inputs
    from detector.pictures.explanation.explanation import explanation_of
    from detector.pictures.explanation.figure import draw_explanation
    from detector.pictures.explanation.scan import Scan
    from detector.pictures.saving import check_figure_path, save_figure

    corners = None if box is None else _corners(box)
    check_figure_path(out)
    protect_inputs([out], [image, search.model])
    explanation = explanation_of(Scan(image, search), corners)
    save_figure(draw_explanation(explanation), out)
    print(*explanation.summary, sep="\n")
    for title, evidence in explanation.windows.items():
        print(f"{title}: {_as_sum(evidence)}")


def _corners(text: str) -> list[float]:
    """Also as copied from a JSON record, with brackets and spaces."""
    try:
        x0, y0, x1, y1 = map(float, re.split(r"\s*[,;\s]\s*", text.strip("[]() ")))
    except ValueError:
        raise OptionError(f"--box must be four numbers, X0,Y0,X1,Y1, not {text!r}") from None
    return [x0, y0, x1, y1]


def _as_sum(evidence: "Evidence") -> str:
    terms = {"bias": evidence.stage.bias, "baseline": evidence.baseline} | evidence.sums()
    listed = ", ".join(f"{name} {value:+.2f}" for name, value in terms.items())
    return f"score {evidence.score:.2f} = {listed}"
