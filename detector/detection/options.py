"""The options of a search, and those of `pedhog detect` for its results."""

import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from detector.base.defaults import MODEL, PresetName
from detector.base.options import Choice, Options, Scheduler, ThreadCount, option

MODEL_HELP = "A model file, an OpenCV detector file, or a bundled name: pedestrian, dalal-triggs."
MIN_HEIGHT_HELP = (
    "The shortest object to look for. Default for people: from 48 in a small picture to 96 in a "
    "large one."
)
ModelChoice = Annotated[Any, Field(title="M", description=MODEL_HELP)]


class SearchOptions(Options):
    model: ModelChoice = MODEL
    preset: PresetName = option("The balance of speed and accuracy.", default=PresetName.balanced)
    threshold: float | None = option("The lowest score to accept. Default: the model's own.", "T")
    min_height: float | None = option(MIN_HEIGHT_HELP, "PX", gt=0)
    max_height: float | None = option("The tallest one.", "PX", gt=0, allow_inf_nan=True)
    threads: ThreadCount = None
    linear: bool = option("Leave out the model's kernel stage.", default=False)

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
    out: Path | None = option("Write the results here.", "FILE")
    format: RecordFormat | None = option(
        "Default: by the ending of --out, else a table on a terminal and jsonl in a pipe."
    )
    ids: Path | None = option("COCO labels that give the images' ids.", "LABELS.json")
    resume: bool = option("Continue the JSON lines in --out.", default=False)
    append: bool = option("Add to what --out already holds.", default=False)
    draw: Path | None = option("Write images and videos with their boxes here.", "DIR")
    scheduler: Scheduler = None
