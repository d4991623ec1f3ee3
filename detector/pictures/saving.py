"""Write a figure in the format that its file's ending names."""

from pathlib import Path
from typing import TYPE_CHECKING

from detector.base.errors import OptionError
from detector.base.files.atomic import atomic_path, check_writable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ENDINGS = (".png", ".svg", ".pdf")


def check_figure_path(path: str | Path) -> None:
    """Fail now, rather than after long work, if a figure cannot be saved at `path`."""
    if Path(path).suffix.lower() not in _ENDINGS:
        raise OptionError(f"{path}: a figure's name must end in .png, .svg or .pdf")
    check_writable(path)


def save_figure(figure: "Figure", path: str | Path) -> None:
    check_figure_path(path)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=150)
