"""Choose among a data set's training, validation and test parts."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from detector.errors import OptionError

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


def _kind(name: str) -> str:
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
            if chosen := {name for name in known if _kind(name) == kind}:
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
