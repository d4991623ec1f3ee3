"""Where `weights` and `explain` write."""

from pathlib import Path

from detector.errors import OptionError
from detector.plots.saving import check_figure_path


def check_picture_path(out: Path, image: Path | None) -> None:
    check_figure_path(out)
    if image and out.exists() and image.exists() and out.samefile(image):
        raise OptionError(f"--out {out} would overwrite the image")
