"""What is reported for one image, frame or failed input."""

from dataclasses import dataclass

from detector.detections import Detections


@dataclass(frozen=True)
class Record:
    source: str
    frame: int | None
    time: float | None
    width: int
    height: int
    found: Detections

    def rounded(self) -> list[tuple[list[float], float]]:
        """Each box and score, with the digits that every format writes."""
        boxes = self.found.boxes.astype(float).round(2).tolist()
        return list(zip(boxes, self.found.scores.astype(float).round(5).tolist(), strict=True))


@dataclass(frozen=True)
class Failure:
    source: str
    error: str
