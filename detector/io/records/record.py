"""What is reported for one image, frame or failed input, and its JSON in both directions."""

import math
import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from detector.base.boxes import Detections
from detector.base.errors import PedhogError
from detector.base.files.documents import four_numbers, number, objects, whole_number, wrong_value

DOUBTS = {
    "missed": "things of a person's size pass without being counted",
    "moved": "the view is not the one that its model or lines were made for",
    "fogged": "the picture is fogged or covered",
    "slow": "this computer cannot decode its video fast enough",
}
"""Why counts may be too low: a record's word, and the reason that people read."""
_WORDS = {"anchor": ("feet", "centre"), "blind": ("black", "frozen"), "doubt": tuple(DOUBTS)}


@dataclass(frozen=True)
class Record:
    source: str
    frame: int | None
    time: float | None
    width: int
    height: int
    """Both are 0 in a record that was read from a file which does not state them."""
    found: Detections
    clock: datetime | None = None
    """When a live frame arrived."""
    gap: float | None = None
    """For how many seconds before this frame its source was not observed."""
    anchor: str = "feet"
    """The point of a box that lines and zones count, as the model says: "feet" or "centre"."""
    blind: str | None = None
    """Why the picture shows nothing of the scene, if so: "black" or "frozen"."""
    doubt: str | None = None
    """One of `DOUBTS`, if the camera is in doubt from this frame to the next."""
    is_sparse: bool = False
    """Whether it was read from a format that has no record of a frame without boxes."""
    where: str = field(default="", compare=False)
    """The file and line, if it was read from JSON lines."""

    def rounded(self) -> list[tuple[list[float], float | None, int | None]]:
        """Each box, score and id, with the digits that every format writes."""
        boxes = self.found.boxes.astype(float).round(2).tolist()
        scores = self.found.scores.astype(float).round(5).tolist()
        ids = [None] * len(boxes) if self.found.ids is None else self.found.ids.tolist()
        return [
            (box, None if math.isnan(score) else score, track)
            for box, score, track in zip(boxes, scores, ids, strict=True)
        ]

    def to_json(self) -> dict[str, Any]:
        optional = {
            "clock": self.clock and clock_text(self.clock),
            "gap": self.gap,
            "blind": self.blind,
            "doubt": self.doubt,
            "anchor": None if self.anchor == "feet" else self.anchor,
        }
        return {
            "source": self.source,
            "frame": self.frame,
            "time": self.time,
            **{key: value for key, value in optional.items() if value is not None},
            "width": self.width,
            "height": self.height,
            "detections": [
                {"box": box, "score": score, **({} if track is None else {"id": track})}
                for box, score, track in self.rounded()
            ],
        }


@dataclass(frozen=True)
class Failure:
    source: str
    error: str
    where: str = field(default="", compare=False)
    frame = None

    def to_json(self) -> dict[str, Any]:
        return {"source": self.source, "error": self.error}


def clock_text(clock: datetime) -> str:
    return clock.isoformat(timespec="milliseconds")


def from_json(fields: Any, where: str) -> Record | Failure:
    """The reverse of `to_json`. Other programs may give only `source` and `detections`."""
    if not isinstance(fields, dict):
        raise wrong_value(fields, "the record", "an object", where)
    source = fields.get("source")
    if not isinstance(source, str):
        raise wrong_value(source, "source", "a string", where)
    if fields.get("error"):
        return Failure(source, str(fields["error"]), where)

    def optional(key: str, read: Any) -> Any:
        return None if fields.get(key) is None else read(fields[key], key, where)

    found = _detections(list(objects(fields.get("detections"), "detections", where)))
    width = round(optional("width", _finite) or 0)
    height = round(_finite(fields.get("height"), "height", where)) if width else 0
    frame, time = optional("frame", whole_number), optional("time", _finite)
    clock, gap = optional("clock", clock_from), optional("gap", _finite)
    anchor, blind = optional("anchor", word_from) or "feet", optional("blind", word_from)
    states = gap, anchor, blind, optional("doubt", word_from)
    return Record(source, frame, time, width, height, found, clock, *states, where=where)


def checked_row(box: list[float], score: Any, where: str, has_score: bool = True) -> list[float]:
    """The box and its score as five numbers. A box that a tracker filled in has NaN."""
    row = [*box, number(score, "score", where) if has_score else math.nan]
    if not all(abs(value) < 1e30 for value in (row if has_score else box)):  # or areas overflow
        raise PedhogError(f"{where}: the box or score is not finite")
    if box[2] < box[0] or box[3] < box[1]:
        raise PedhogError(f"{where}: the box has a negative width or height")
    return row


def from_rows(rows: list[list[float]], ids: Any = None) -> Detections:
    table = np.array(rows, float).reshape(-1, 5)
    return Detections(table[:, :4], table[:, 4], ids)


def _detections(listed: list[tuple[str, dict[str, Any]]]) -> Detections:
    # Other programs have ids of their own kinds, which are not tracks.
    ids = [re.fullmatch(r"(-?[0-9]{1,18})(\.0)?", str(each.get("id"))) for _, each in listed]
    is_tracked = bool(ids) and all(ids)
    rows = []
    for where, each in listed:
        is_filled_in = is_tracked and each.get("score", 0) is None
        box = four_numbers(each.get("box"), "box", where)
        rows.append(checked_row(box, each.get("score"), where, has_score=not is_filled_in))
    return from_rows(rows, [int(each[1]) for each in ids if each] if is_tracked else None)


def _finite(value: Any, what: str, where: str) -> float:
    if not math.isfinite(parsed := number(value, what, where)):
        raise wrong_value(value, what, "a finite number", where)
    return parsed


def word_from(value: Any, what: str, where: str) -> str:
    if (word := str(value).lower()) not in _WORDS[what]:
        raise wrong_value(value, what, " or ".join(_WORDS[what]), where)
    return word


def clock_from(value: Any, what: str, where: str) -> datetime:
    try:
        clock = datetime.fromisoformat(value)
        return clock if clock.tzinfo else clock.astimezone()
    except (TypeError, ValueError, OverflowError):
        raise wrong_value(value, what, "a time in ISO 8601", where) from None
