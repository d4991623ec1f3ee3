"""How thoroughly to search: the trade between speed and accuracy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from detector.base.defaults import PresetName
from detector.detection.model import Stage


@dataclass(frozen=True)
class Preset:
    step: float
    """The factor from one level of the pyramid to the next."""
    shifts: tuple[tuple[float, float], ...] = ((0, 0),)
    """Each level is scanned once for each of these offsets, in cells."""
    gate: float = -1.0
    """The first-stage score that a window needs to reach the second stage."""
    spacing: float = 0.65
    """Of windows with a greater IoU, only the best reaches the second stage."""
    retry: float = math.inf
    """The second stage's score from which a window is cut again, at its corrected box."""
    retry_spacing: float = 0.8
    """Of those with a greater IoU, only the best is cut again."""
    max_cover: float = 0.6
    """A box is suppressed if it shares more than this of the smaller with a better one."""
    vote_iou: float = 0.5
    """From this IoU on, a suppressed box has a say in the place of the better one."""
    kernel_gate: float = math.inf
    """The second stage's score from which the kernel stage adds to it."""
    kernel_ceiling: float = math.inf
    """The most that it adds."""


_ONE_STAGE = {
    PresetName.fast: Preset(2 ** (1 / 6)),
    PresetName.balanced: Preset(1.05),
    PresetName.accurate: Preset(1.05, shifts=((0, 0), (0.5, 0.5))),
}
# Corrected boxes scatter less, so two that overlap are more often two objects.
_corrected = partial(Preset, max_cover=0.8, vote_iou=0.65)
_WITH_SECOND_STAGE = {
    PresetName.fast: _corrected(2 ** (1 / 3), gate=-1.1, spacing=0.5, kernel_gate=-1.1),
    PresetName.balanced: _corrected(
        2 ** (1 / 4), gate=-1.3, spacing=0.6, retry=-0.5, retry_spacing=0.5, kernel_gate=-1.3
    ),
    PresetName.accurate: _corrected(
        2 ** (1 / 8), gate=-1.6, spacing=0.7, retry=-0.5, retry_spacing=0.65, kernel_gate=-1.2
    ),
}


def find_preset(name: str, stages: int) -> Preset:
    """The usual preset for a model of so many stages."""
    return (_ONE_STAGE if stages == 1 else _WITH_SECOND_STAGE)[PresetName(name)]


def preset_for(name: str, stages: Sequence[Stage]) -> Preset:
    """A preset with the gates and the changes that these stages have stored."""
    first, last, usual = stages[0], stages[-1], find_preset(name, len(stages))
    return replace(
        usual,
        gate=first.gates[name] if first.gates else usual.gate,
        kernel_gate=last.gates[name] if last.gates else usual.kernel_gate,
        **(first.preset_changes or {}).get(name, {}),
    )


def usual_gates(name: PresetName) -> tuple[float, float]:
    """Before the second stage and before the kernel stage."""
    return _WITH_SECOND_STAGE[name].gate, _WITH_SECOND_STAGE[name].kernel_gate
