"""How thoroughly to search: the trade between speed and accuracy."""

from dataclasses import dataclass

from detector.errors import OptionError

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
    retry: float = float("inf")
    """The second-stage score above which a window is cut again at its corrected box."""


_HALF_CELLS = ((0, 0), (0.5, 0.5))

_ONE_STAGE = {
    "fast": Preset(step=2 ** (1 / 6)),
    "balanced": Preset(step=1.05),
    "accurate": Preset(step=1.05, shifts=_HALF_CELLS),
}
_TWO_STAGES = {
    "fast": Preset(step=2 ** (1 / 3), gate=-1.1, spacing=0.5),
    "balanced": Preset(step=2 ** (1 / 4), gate=-1.4, spacing=0.6, retry=-0.7),
    "accurate": Preset(step=2 ** (1 / 8), shifts=_HALF_CELLS, gate=-1.6, spacing=0.8, retry=-1.0),
}


def find_preset(name: str, stages: int) -> Preset:
    presets = _ONE_STAGE if stages == 1 else _TWO_STAGES
    if name not in presets:
        raise OptionError(f"unknown preset {name!r}: choose from {', '.join(presets)}")
    return presets[name]
