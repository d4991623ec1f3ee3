"""Where each drawn file goes: never on another, and never on an input."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from detector.errors import OptionError, PedhogError, cause
from detector.files.folders import READABLE_ENDINGS, iter_files
from detector.media.inputs import Kind, Source
from detector.results.resume import identity

_MARKER = ".pedhog-drawn"


class DrawnPaths:
    """Mirrors the inputs' paths, from the deepest folder that holds them all."""

    def __init__(self, folder: Path, sources: Sequence[Source]) -> None:
        self.folder = folder
        named = [source for source in sources if source.base]
        self._root = _shared_folder({identity(source.base) for source in named})
        self._files = {_real(source.address) for source in named if source.kind is not Kind.FOLDER}
        self._folders = {_real(source.address) for source in named if source.kind is Kind.FOLDER}
        self._videos: set[Path] = set()
        self.nested = any(_real(folder).is_relative_to(outer) for outer in self._folders)
        """Whether the walk of an input folder will come upon this one, and must pass it by."""
        if _real(folder) in self._folders or (self.nested and self._holds_originals()):
            raise OptionError(f"--draw {folder} could overwrite inputs; name a new folder")
        for source in named:
            if self._is_input(target := self._mirrored(source)):
                raise OptionError(f"--draw {folder} would overwrite the input {target}")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
            if self.nested:
                (folder / _MARKER).touch()
        except OSError as error:
            raise PedhogError(f"{folder}: cannot write: {cause(error)}") from error

    def of(self, source: Source) -> Path:
        target = self._mirrored(source)
        # A link in an input folder may lead anywhere.
        if target.exists() and (self._is_input(target) or _real(target) == _real(source.address)):
            raise PedhogError(f"{source.name}: drawing it would overwrite the input {target}")
        if source.kind is not Kind.IMAGE:
            while target in self._videos:
                target = target.with_stem(f"{target.stem}-2")
            self._videos.add(target)
        return target

    def _mirrored(self, source: Source) -> Path:
        if source.kind is Kind.LIVE:
            place = re.sub(r"^.*://(.*@)?|\?.*", "", source.name)
            return self.folder / (re.sub(r"\W+", "-", place).strip("-")[:100] + ".mp4")
        path = Path(identity(source.address))
        inner = path.relative_to(self._root or path.anchor)
        endings, usual = (
            ({".mp4"}, ".mp4") if source.kind is Kind.VIDEO else (READABLE_ENDINGS, ".jpg")
        )
        if source.kind is Kind.FOLDER or path.suffix.lower() in endings:
            return self.folder / inner
        return self.folder / f"{inner}{usual}"

    def _is_input(self, target: Path) -> bool:
        real = _real(target)
        if real in self._files or real in self._folders:
            return True
        is_ours = self.nested and real.is_relative_to(_real(self.folder))
        return not is_ours and not self._folders.isdisjoint(real.parents)

    def _holds_originals(self) -> bool:
        """Inside an input folder, only a mark tells our earlier pictures from the user's own."""
        if not self.folder.is_dir() or (self.folder / _MARKER).exists():
            return False
        return any(iter_files(self.folder))


def _shared_folder(folders: set[str]) -> str | None:
    try:
        return os.path.commonpath(list(folders))
    except ValueError:  # there are none, or they are on several drives
        return None


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
