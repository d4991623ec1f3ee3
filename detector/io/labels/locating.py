"""Look up the files that labels name, also after the set has moved to another machine."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from detector.base.errors import PedhogError
from detector.base.files.folders import is_image, iter_files

IMAGE_FOLDERS = (
    *("images", "JPEGImages", "PNGImages", "image_2", "image", "imgs", "img", "data", "pos"),
)
LABEL_FOLDER = re.compile(r"(?i).*(annot|label).*|anns?|gt|xmls?|jsons?|txts?")
MAX_FRAMES = 1_000_000  # the most that a sequence may state it has
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(-|__)")


def folded(name: str) -> str:
    """A name without the differences of letter case, accent encoding and surrounding space."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def path_parts(name: str) -> tuple[str, ...]:
    """The folders and file of a path with either kind of slash, or of a URL."""
    if "?d=" in name:  # how Label Studio serves a local file
        name = unquote(name.partition("?d=")[2])
    elif "://" in name:
        name = name.partition("://")[2].partition("?")[0]
    return PureWindowsPath(name.strip()).parts


def image_names(label_file: Path, *stated: str) -> tuple[str, ...]:
    """The names that the image of a label file may have.

    The file's own comes first: renaming a pair of files leaves the names inside stale.
    """
    written = [PureWindowsPath(name) for name in stated if name]
    agreeing = [name.name for name in written if name.stem == label_file.stem]
    own = f"{label_file.stem}.*"
    return (*(agreeing[:1] or [own]), own, *stated, *(f"{name.stem}.*" for name in written))


def set_folders(file: Path) -> tuple[str, ...]:
    """The folders above a file, without those that only part a set's labels from its images."""
    parts = (part.lower() for part in file.parent.parts if not LABEL_FOLDER.fullmatch(part))
    return tuple(part for part in parts if part not in map(str.lower, IMAGE_FOLDERS))


def before_upload(names: Sequence[str]) -> list[str]:
    """File names without the eight hexadecimal digits that Label Studio puts before an upload."""
    prefixes = [match[0] if (match := _UPLOAD_PREFIX.match(name)) else "" for name in names]
    if not re.search("[a-f]", "".join(prefixes)):  # they are dates
        return list(names)
    return [name.removeprefix(prefix) for name, prefix in zip(names, prefixes, strict=True)]


class Locator:
    """Looks names up in listings of folders, each of which it reads once."""

    def __init__(self) -> None:
        self.found: set[Path] = set()
        self._listings: dict[Path, dict[str, str]] = {}

    def find(self, name: str, folders: Sequence[Path]) -> Path | None:
        """The path as written, or else its longest tail that lies in one of the folders."""
        with suppress(OSError):
            if Path(name).is_absolute() and Path(name).exists():
                self.found.add(Path(name))
                return Path(name)
        parts = path_parts(name)
        for start in range(len(parts)):
            for folder in folders:
                if found := self.below(folder, parts[start:]):
                    return found
        return None

    def below(self, folder: Path, parts: Sequence[str]) -> Path | None:
        for part in parts:
            listing = self._listing(folder)
            name = listing.get(part) or listing.get(folded(unquote(part)))
            if name is None:
                return None
            folder = folder / name
        self.found.add(folder)
        return folder

    def holds_images(self, folder: Path) -> bool:
        return any(key.endswith(".*") for key in self._listing(folder))

    def subfolders(self, folder: Path) -> list[Path]:
        names = sorted({name for name in self._listing(folder).values() if name[0] != "."})
        return [folder / name for name in names if (folder / name).is_dir()]

    def _listing(self, folder: Path) -> dict[str, str]:
        """Real names by exact name, by folded and decoded name and, for images, by `stem.*`."""
        if folder not in self._listings:
            try:
                paths = sorted(folder.iterdir())
            except OSError:
                paths = []
            images = list(filter(is_image, paths))
            self._listings[folder] = (
                {f"{folded(unquote(path.stem))}.*": path.name for path in images}
                | {folded(unquote(path.name)): path.name for path in paths}
                | {f"{path.stem}.*": path.name for path in images}
                | {path.name: path.name for path in paths}
                | {"..": ".."}
            )
        return self._listings[folder]


def frame_images(folder: Path, last: int, may_be_photos: bool) -> dict[int, Path]:
    """The images of a sequence by the last number in their names.

    CVAT keeps the names of a task's photos, so those count from 0 in their order. They are known
    by names that differ in more than a number, or by numbers beyond the `last` frame's.
    """
    images = list(filter(is_image, iter_files(folder)))
    names = [re.fullmatch(r"(.*?)(\d+)\D*", image.stem) for image in images]
    is_series = all(names) and len({name[1] for name in names if name}) == 1
    if may_be_photos and not (is_series and any(int(name[2]) <= last for name in names if name)):
        return dict(enumerate(images)) if len(images) >= last else {}
    frames: dict[int, Path] = {}
    for name, image in zip(names, images, strict=True):
        if name and frames.setdefault(int(name[2]), image) != image:
            raise PedhogError(f"{image}: its frame number is also that of {frames[int(name[2])]}")
    return frames
