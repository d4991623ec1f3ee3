"""How thoroughly to search: the trade between speed and accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from detector.base.defaults import PresetName
from detector.base.errors import OptionError
from detector.detection.model import Stage

Shifts = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Preset:
    step: float
    """From one level of the pyramid to the next."""
    shifts: Shifts = ((0, 0),)
    """Each level is scanned once for each of these offsets, in cells."""
    gate: float = -1.0
    """The first-stage score that a window needs to reach the second stage."""
    spacing: float = 0.65
    """Of windows with a greater IoU, only the best reaches the second stage."""
    later_gate: float = -1.0
    later_spacing: float = 0.8
    """The same two for what a middle stage passes on."""
    retry: float = float("inf")
    """The last stage's score above which a window is cut again at its corrected box."""
    max_cover: float = 0.6
    """A box is suppressed if it shares more than this of the smaller with a better one."""
    vote_iou: float = 0.5
    """From this IoU on, a suppressed box has a say in the place of the better one."""
    kernel_gate: float = float("inf")
    """The last stage's score from which the kernel stage adds to it."""
    kernel_ceiling: float = float("inf")
    """The most that it adds."""
    retry_spacing: float = 0.8
    """The IoU above which a second cut would show nothing new."""


_HALF_CELLS = ((0, 0), (0.5, 0.5))

_ONE_STAGE = {
    PresetName.fast: Preset(step=2 ** (1 / 6)),
    PresetName.balanced: Preset(step=1.05),
    PresetName.accurate: Preset(step=1.05, shifts=_HALF_CELLS),
}
# Corrected boxes scatter less, so two that overlap are more often two objects.
_corrected = partial(Preset, max_cover=0.8, vote_iou=0.65)
_TWO_STAGES = {
    PresetName.fast: _corrected(2 ** (1 / 3), gate=-1.1, spacing=0.5),
    PresetName.balanced: _corrected(2 ** (1 / 4), gate=-1.3, spacing=0.6, retry=-0.5),
    PresetName.accurate: _corrected(2 ** (1 / 8), _HALF_CELLS, gate=-1.6, spacing=0.8, retry=-1.0),
}
# A model with its own gates is scanned like this. Others keep the scan that they were made with.
_GATED = {
    PresetName.fast: replace(_TWO_STAGES[PresetName.fast], kernel_gate=-1.1),
    PresetName.balanced: replace(
        _TWO_STAGES[PresetName.balanced], kernel_gate=-1.3, retry_spacing=0.5
    ),
    PresetName.accurate: _corrected(
        2 ** (1 / 8), gate=-1.6, spacing=0.7, retry=-0.5, kernel_gate=-1.2, retry_spacing=0.65
    ),
}


def preset_for(name: str, stages: Sequence[Stage]) -> Preset:
    """A preset with the gates that these stages have stored."""
    preset = find_preset(name, len(stages))
    first, last = stages[0], stages[-1]
    if first is last or not (first.gates or last.kernel):
        return preset
    preset = _GATED[PresetName(name)]
    middle = [stage.gates[name] for stage in stages[1:-1] if stage.gates]
    return replace(
        preset,
        gate=first.gates[name] if first.gates else preset.gate,
        later_gate=min(middle, default=preset.later_gate),
        kernel_gate=last.gates[name] if last.gates else preset.kernel_gate,
    )


def usual_gates(name: PresetName) -> tuple[float, float]:
    """Before the second stage and before the kernel stage."""
    return _GATED[name].gate, _GATED[name].kernel_gate


def find_preset(name: str, stages: int) -> Preset:
    """A preset with its usual gates, and without a kernel stage."""
    presets = _ONE_STAGE if stages == 1 else _TWO_STAGES
    if name not in list(presets):
        raise OptionError(f"unknown preset {name!r}: choose from {', '.join(presets)}")
    return presets[PresetName(name)]
