"""Find the images that label files name, also after the set has moved to another machine."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from detector.files.folders import IMAGE_ENDINGS

_IMAGE_FOLDERS = ("images", "JPEGImages", "PNGImages", "image", "imgs", "img", "data", "pos")


def folded(name: str) -> str:
    """A name without the differences of letter case, accent encoding and surrounding space."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


class Locator:
    """Looks names up in listings of folders, each of which it reads once."""

    def __init__(self) -> None:
        self.found: set[Path] = set()
        self._listings: dict[Path, dict[str, str]] = {}
        self._image_folders: dict[tuple[Path, str], list[Path]] = {}

    def image(self, name: str, label_file: Path, subfolder: str = "") -> Path | None:
        """The image `name` near its label file, perhaps in a folder called `subfolder`."""
        key = label_file.parent, subfolder
        if key not in self._image_folders:
            self._image_folders[key] = self._folders_near(*key)
        return self.find(name, self._image_folders[key])

    def find(self, name: str, folders: Sequence[Path]) -> Path | None:
        """The path as written, or else its longest tail that lies in one of the folders."""
        with suppress(OSError):
            if Path(name).is_absolute() and Path(name).exists():
                return Path(name)
        parts = PureWindowsPath(name.strip()).parts  # takes either kind of slash
        for start in range(len(parts)):
            for folder in folders:
                if found := self.below(folder, parts[start:]):
                    return found
        return None

    def below(self, folder: Path, parts: Sequence[str]) -> Path | None:
        for part in parts:
            listing = self._listing(folder)
            name = listing.get(part) or listing.get(folded(part))
            if name is None:
                return None
            folder = folder / name
        self.found.add(folder)
        return folder

    def _folders_near(self, home: Path, subfolder: str) -> list[Path]:
        above, top = home.parent, home.parent.parent
        places = [(home, [name]) for name in ("", subfolder, *_IMAGE_FOLDERS)]
        places += [(above, [subfolder])] if subfolder else []
        for images in _IMAGE_FOLDERS:
            places += [(base, [images, subfolder]) for base in (home, above)]
            places += [(top, [images, home.name]), (above, [images])]
        places += [(above, []), (top, [])]
        found = (self.below(base, [part for part in parts if part]) for base, parts in places)
        return list(dict.fromkeys(folder for folder in found if folder))

    def _listing(self, folder: Path) -> dict[str, str]:
        """Real names by exact name, by folded name and, for images, by `stem.*`."""
        if folder not in self._listings:
            try:
                paths = sorted(folder.iterdir())
            except OSError:
                paths = []
            images = [path for path in paths if path.suffix.lower() in IMAGE_ENDINGS]
            self._listings[folder] = (
                {f"{folded(path.stem)}.*": path.name for path in images}
                | {folded(path.name): path.name for path in paths}
                | {f"{path.stem}.*": path.name for path in images}
                | {path.name: path.name for path in paths}
                | {"..": ".."}
            )
        return self._listings[folder]
