"""Where results and drawn files go: never on another, and never on an input."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from detector.base.errors import OptionError, PedhogError
from detector.base.files.atomic import protect_inputs, writing
from detector.base.files.folders import IMAGE_ENDINGS, READABLE_ENDINGS, iter_files
from detector.io.media.inputs import VIDEO_ENDINGS, Kind, Source, unfolded
from detector.io.records.resume import identity

_FOLDERS = (Kind.FOLDER, Kind.SEQUENCE)
_MARKER = ".pedhog-drawn"


def check_results_path(path: Path | None, sources: Sequence[Source], *others: object) -> None:
    """Refuse a file of text that would replace a source or another input, such as the model."""
    if path is None:
        return
    if path.suffix.lower() in IMAGE_ENDINGS | VIDEO_ENDINGS:
        raise OptionError(f"--out {path}: results are text; for pictures, use --draw DIR")
    files = (file for each in unfolded(sources) for file in each.files)
    sequences = (each.address for each in sources if each.kind is Kind.SEQUENCE)
    in_sequences = (file for folder in sequences for file in iter_files(folder))
    frames = (file for file in in_sequences if file.suffix.lower() in IMAGE_ENDINGS | {".ini"})
    stdin = ["/dev/stdin"] if any(each.is_stdin for each in sources) else []
    if path.is_file():
        protect_inputs([path], others, stdin, files, frames)


class DrawnPaths:
    """Mirrors the inputs' paths, from the deepest folder that holds them all.

    `others` are further files that must stay, such as the model. None is passed over.
    """

    def __init__(self, folder: Path, sources: Sequence[Source], *others: str | Path | None) -> None:
        self.folder = folder
        named = [source for source in sources if source.base]
        self._root = _shared_folder({identity(source.base) for source in named})
        self._folders = {_real(source.address) for source in named if source.kind in _FOLDERS}
        self._files = {_real(file) for source in named for file in source.files} - self._folders
        self._files |= {_real(other) for other in others if other}
        if any(source.is_stdin for source in sources):
            self._files.add(_real("/dev/stdin"))
        self._videos: set[Path] = set()
        self._nested = any(_real(folder).is_relative_to(outer) for outer in self._folders)
        self.skipped = folder if self._nested else None
        """This folder, if the walk of an input folder will come upon it and must pass it by."""
        if _real(folder) in self._folders or (self._nested and self._holds_originals()):
            raise OptionError(f"--draw {folder} could overwrite inputs; name a new folder")
        for source in (*named, *(source for source in sources if source.is_stdin)):
            if self._is_input(target := self._mirrored(source)):
                raise OptionError(f"--draw {folder} would overwrite the input {target}")
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
            if self._nested:
                (folder / _MARKER).touch()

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
        if source.is_stdin:
            return self.folder / "stdin.mp4"
        if source.kind is Kind.LIVE or source.given_name:
            place = re.sub(r"^.*://(.*@)?|\?.*", "", source.name)
            return self.folder / (re.sub(r"\W+", "-", place).strip("-")[:100] + ".mp4")
        path = Path(identity(source.address))
        inner = path.relative_to(self._root or path.anchor)
        if source.kind is Kind.SEQUENCE:
            return self.folder / f"{inner if inner.parts else path.name}.mp4"
        is_video = source.kind is Kind.VIDEO
        endings = {".mp4"} if is_video else READABLE_ENDINGS
        if source.kind is Kind.FOLDER or path.suffix.lower() in endings:
            return self.folder / inner
        return self.folder / f"{inner}{'.mp4' if is_video else '.jpg'}"

    def _is_input(self, target: Path) -> bool:
        real = _real(target)
        if real in self._files or real in self._folders:
            return True
        is_ours = self._nested and real.is_relative_to(_real(self.folder))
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
