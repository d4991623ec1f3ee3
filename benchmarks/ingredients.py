"""What each ingredient of `pedestrian` is worth: the miss rate of a model that lacks it.

    python benchmarks/ingredients.py DATA

One seed each, with the balanced preset.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from common import SETS, inria, low_detect, miss_rates, parser, table

from detector import Model, load_model, train
from detector.features.extractor import Extractor
from detector.training import negatives, schedule
from detector.training.plan import Plan, StagePlan, make_plan


def trained(data: Path, change: Callable[[StagePlan], StagePlan]) -> Model:
    def changed_plan(*arguments: Any) -> Plan:
        plan = make_plan(*arguments)
        return replace(plan, stages=tuple(map(change, plan.stages)))

    with patch.object(schedule, "make_plan", changed_plan):
        return train(**inria(data))


def without(family: str) -> Callable[[StagePlan], StagePlan]:
    def change(stage: StagePlan) -> StagePlan:
        old = stage.window.extractor
        names = tuple(name for name in old.names if not name.startswith(family))
        return replace(stage, window=replace(stage.window, extractor=Extractor(names, old.cell)))

    return change


def models(data: Path) -> Iterator[tuple[str, Model]]:
    whole = load_model()
    yield "`pedestrian`", whole
    yield "Without the second stage", replace(whole, stages=whole.stages[:1])
    plain = tuple(replace(stage, box_weights=None, box_bias=None) for stage in whole.stages)
    yield "Without box corrections", replace(whole, stages=plain)
    yield "Without colour", trained(data, without("colour"))
    yield "Without texture", trained(data, without("texture"))
    with patch.object(negatives, "_PART_COVER", 2):  # no window is a part
        yield "Without parts of people as negatives", train(**inria(data))
    yield "Without striding copies", trained(data, lambda stage: replace(stage, strides=False))


def main() -> None:
    data = parser(__doc__).parse_args().data
    rows = ([name, *miss_rates(low_detect(model), data)] for name, model in models(data))
    table(["Log-average miss rate, %", *SETS], rows)


if __name__ == "__main__":
    main()
