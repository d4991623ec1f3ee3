import inspect

import numpy as np
import pytest
from pydantic import Field

from detector.base.errors import OptionError
from detector.base.options import Choice, Options, Typed, with_keywords


class Gait(Choice):
    walk = "walk"
    run = "run"


class Walk(Options):
    gait: Gait = Gait.walk
    steps: int = Field(3, ge=1, le=10_000)
    step_length: float | None = Field(None, gt=0)
    uphill: bool = False


@with_keywords(positional="gait", without=["uphill"])
def walk(who, *, options: Walk):
    return who, options


def test_a_table_becomes_keywords():
    assert str(inspect.signature(walk)) == "(who, gait='walk', *, steps=3, step_length=None)"
    who, options = walk("ann", "Run", steps=None, step_length=np.float32(0.5))
    assert (who, options.given, options.steps) == ("ann", {"gait": "run", "step_length": 0.5}, 3)
    assert walk("ann", options=options)[1] is options
    with pytest.raises(TypeError, match="uphill"):
        walk("ann", uphill=True)


def test_only_typed_text_stands_for_a_number():
    assert Walk.of(steps=Typed("7")).steps == 7
    with pytest.raises(TypeError, match="steps must be a number without quotes, not '7'"):
        Walk.of(steps="7")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"steps": 0}, "--steps must be at least 1, not 0"),
        ({"steps": 10_001}, "--steps must be at most 10,000, not 10001"),
        ({"steps": True}, "steps must be a number, not True"),
        ({"steps": 1.5}, "steps must be a whole number, not 1.5"),
        ({"uphill": 1}, "uphill must be true or false, not 1"),
        ({"step_length": float("nan")}, "--step-length must be a finite number, not nan"),
        ({"gait": Typed("fly")}, "--gait must be 'walk' or 'run', not fly"),
    ],
)
def test_a_wrong_value_gets_one_message(given, message):
    with pytest.raises(OptionError) as raised:
        Walk.of(**given)
    assert str(raised.value) == message
