"""Choose among a data set's training, validation and test parts."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from detector.base.errors import OptionError, PedhogError
from detector.base.files.documents import read_lines
from detector.io.labels.locating import Locator, folded, path_parts

Purpose = Literal["train", "evaluate"]

_DEFAULTS = {"train": ("train", "trainval"), "evaluate": ("val", "test")}
_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_SPLIT = re.compile(
    r"(?<![a-z])(trainval|train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)\d*(?![a-z])", re.I
)


def split_word(text: str) -> str:
    """The word in a name that tells its split, such as `val2017`; empty if there is none."""
    match = _SPLIT.search(text)
    return match[0] if match else ""


def split_kind(name: str) -> str:
    word = name.lower().rstrip("0123456789")
    return _SPELLINGS.get(word, word)


@dataclass(frozen=True)
class SplitChoice:
    data: Path
    name: str | None
    purpose: Purpose

    def among(self, names: Collection[str]) -> set[str]:
        """Those of a set's split names to read. The empty name stands for no split."""
        known = sorted(set(names) - {""})
        if not known:
            if self.name:
                raise OptionError(f"{self.data}: it has no splits, so leave out --split")
            return {""}
        if self.name and (exact := {name for name in known if name.lower() == self.name.lower()}):
            return exact
        wanted = [_SPELLINGS.get(self.name.lower(), self.name.lower())] if self.name else None
        for kind in wanted or _DEFAULTS[self.purpose]:
            if chosen := {name for name in known if split_kind(name) == kind}:
                return chosen
        missing = self.name or _DEFAULTS[self.purpose][0]
        raise OptionError(
            f"{self.data}: it has no '{missing}' split; choose one with --split: {', '.join(known)}"
        )

    def files(self, files: list[Path], folder: Path, by_file_name: bool = False) -> list[Path]:
        """The files of the chosen split, which the names of their subfolders tell."""
        places = [file.relative_to(folder) for file in files]
        words = [split_word(str(place if by_file_name else place.parent)) for place in places]
        chosen = self.among(words)
        return [file for file, word in zip(files, words, strict=True) if word in chosen]

    def of_lists(self, files: list[Path], folder: Path, locator: Locator) -> list[Path]:
        """The files that the lists in ImageSets choose, as in VOC and KITTI, or else subfolders."""
        homes = {home: _image_sets(home, folder, locator) for home in {f.parent for f in files}}
        groups: dict[Path, list[Path]] = defaultdict(list)
        for file in files:
            if not (sets := homes[file.parent]):
                return self.files(files, folder)
            groups[sets].append(file)
        if any(split_word(str(sets.parent).removeprefix(str(folder))) for sets in groups):
            with suppress(OptionError):  # such as VOCtrainval/ and VOCtest/, each with its lists
                return self.files(files, folder)
        listed = (self._listed(group, sets, folder, locator) for sets, group in groups.items())
        return [file for group in listed for file in group]

    def _listed(self, files: list[Path], sets: Path, folder: Path, locator: Locator) -> list[Path]:
        lists = {path.stem: path for path in sets.glob("*.txt")}
        locator.found.update(lists.values())
        names = [name for name in lists if name in (split_word(name), self.name)]
        if not names:
            return self.files(files, folder)
        root = Path(os.path.commonpath([file.parent for file in files]))
        by_name = {
            folded("/".join((*file.parent.parts[start:], file.stem))): file
            for file in files
            for start in range(max(len(root.parts) - 2, 0), len(file.parts))
        }
        chosen: dict[Path, None] = {}
        for name in sorted(self.among(names)):
            for where, line in read_lines(lists[name]):
                chosen[_listed_file(line, by_name, where, root)] = None
        return list(chosen)


def _listed_file(line: str, files: Mapping[str, Path], where: str, root: Path) -> Path:
    name = line.strip('"')
    for spelling in (name, line.split()[0], name.rpartition(".")[0]):
        if file := files.get(folded("/".join(path_parts(spelling)))):
            return file
    raise PedhogError(f"{where}: there is no label file for {line} in {root}")


def _image_sets(home: Path, folder: Path, locator: Locator) -> Path | None:
    """The folder of lists that goes with the label files in `home`."""
    for above in home.parents:
        if sets := locator.below(above, ["ImageSets"]):
            return locator.below(sets, ["Main"]) or sets
        if not above.is_relative_to(folder):
            break
    return None
