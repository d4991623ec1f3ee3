"""The options of a search, and those of `pedhog detect` for its results."""

import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from detector.base.defaults import MODEL, PresetName
from detector.base.options import Choice, Options, Scheduler, ThreadCount

MODEL_HELP = "A model file, an OpenCV detector file, or a bundled name: pedestrian, dalal-triggs."
MIN_HEIGHT_HELP = (
    "The shortest object to look for. Default for people: from 48 in a small picture to 96 in a "
    "large one."
)
ModelChoice = Annotated[Any, Field(title="M", description=MODEL_HELP)]


class SearchOptions(Options):
    model: ModelChoice = MODEL
    preset: PresetName = Field(
        PresetName.balanced, description="The balance of speed and accuracy."
    )
    threshold: float | None = Field(
        None, title="T", description="The lowest score to accept. Default: the model's own."
    )
    min_height: float | None = Field(None, gt=0, title="PX", description=MIN_HEIGHT_HELP)
    max_height: float | None = Field(
        None, gt=0, allow_inf_nan=True, title="PX", description="The tallest one."
    )
    threads: ThreadCount = None
    linear: bool = Field(False, description="Leave out the model's kernel stage.")

    @field_validator("threshold", mode="before")
    @classmethod
    def _below_every_score(cls, value: Any) -> Any:
        """Minus infinity accepts every box, but is of no use in sums or in JSON."""
        return -1e30 if isinstance(value, float) and value == -math.inf else value


class RecordFormat(Choice):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"
    coco = "coco"
    mot = "mot"


class DetectOptions(Options):
    out: Path | None = Field(None, title="FILE", description="Write the results here.")
    format: RecordFormat | None = Field(
        None,
        description="Default: by the ending of --out, else a table on a terminal and jsonl in a "
        "pipe.",
    )
    ids: Path | None = Field(
        None, title="LABELS.json", description="COCO labels that give the images' ids."
    )
    resume: bool = Field(False, description="Continue the JSON lines in --out.")
    append: bool = Field(False, description="Add to what --out already holds.")
    draw: Path | None = Field(
        None, title="DIR", description="Write images and videos with their boxes here."
    )
    scheduler: Scheduler = None
