"""Recognise the files that a model was trained on, under whatever name."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from detector.base.errors import PedhogError, cause
from detector.detection.model import Model

_MOST = 10_000  # in a model file; of more images, those with the lowest fingerprints are kept


def fingerprint(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]
    except OSError as error:
        raise PedhogError(f"{path}: cannot read the image: {cause(error)}") from error


def recorded(fingerprints: Iterable[str], start: Model | None) -> str:
    """The training record's `fingerprints`, with those of the model that training began from."""
    return " ".join(sorted({*fingerprints, *(_known(start) if start else ())})[:_MOST])


def seen_notes(model: Model, paths: Sequence[Path]) -> list[str]:
    known = _known(model)
    seen = [path for path in paths if fingerprint(path) in known] if known else []
    if not seen:
        return []
    return [
        f"the model was trained on {'at least ' * (len(known) >= _MOST)}{len(seen):,} of these "
        f"{len(paths):,} images, such as {seen[0]}, so it will do worse on new ones"
    ]


def _known(model: Model) -> set[str]:
    return set(str(model.training.get("fingerprints", "")).split())
