"""Find the images in a folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from detector.base.errors import PedhogError, cause

READABLE_ENDINGS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif"}
    | {".ppm", ".pgm", ".pbm", ".pnm", ".avif"}
)
UNREADABLE_ENDINGS = frozenset(
    {".heic", ".heif", ".jxl", ".jp2", ".exr", ".psd"}
    | {".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"}
)
"""Photos all the same. They are listed, so that reading them says why they give no result."""
IMAGE_ENDINGS = READABLE_ENDINGS | UNREADABLE_ENDINGS

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_ENDINGS


def find_images(folder: str | Path) -> Iterator[Path]:
    """Every image below `folder`, in a stable order and as its turn comes. Fails if it has none."""
    found = False
    for path in filter(is_image, iter_files(folder)):
        found = True
        yield path
    if not found:
        raise PedhogError(f"{folder}: there are no images in this folder")


def iter_files(folder: str | Path) -> Iterator[Path]:
    """Every file below `folder` that is not hidden, depth first and by name."""
    return _walk(Path(folder), set())


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    real = Path(os.path.realpath(folder))
    if real in visited:
        return
    # A link to a folder above is a loop too, and would bring in that folder's other contents.
    visited.update([real] if visited else [real, *real.parents])
    for name, is_folder in _listing(folder):
        if is_folder:
            yield from _walk(folder / name, visited)
        else:
            yield folder / name


def _listing(folder: Path) -> list[tuple[str, bool]]:
    """The sorted names in `folder`, and whether each is a folder."""
    listing = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                    continue
                with suppress(OSError):  # a link to itself
                    # A dangling link stays in, to be reported as the missing file that it is.
                    if entry.is_file() or entry.is_dir() or entry.is_symlink():
                        listing.append((entry.name, entry.is_dir()))
    except OSError as error:
        raise PedhogError(f"{folder}: cannot read the folder: {cause(error)}") from error
    return sorted(listing)
