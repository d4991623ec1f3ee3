"""Bring 16-bit pixels to 8 bits, whichever part of their range a sensor uses."""

from dataclasses import dataclass

import numpy as np

_SENSOR_BITS = (8, 10, 12, 14, 16)
_OUTLIERS = 1e-4  # dead and stuck pixels, at each end
_MOST_SAMPLES = 2**18


@dataclass(frozen=True)
class Levels:
    """The values that become black and white."""

    black: int
    white: int

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        table = (np.arange(2**16) - self.black) * 256 // (self.white - self.black + 1)
        return table.clip(0, 255).astype(np.uint8)[pixels]

    def suit(self, pixels: np.ndarray) -> bool:
        """Whether they would show this frame too: little is cut off, and some contrast is left."""
        sample, own = _sample(pixels), levels_for(*used_range(pixels))
        inside = np.mean((sample >= self.black) & (sample <= self.white))
        return bool(inside >= 0.75 and self.white - self.black <= 16 * (own.white - own.black))


FULL_RANGE = Levels(0, 2**16 - 1)


def used_range(pixels: np.ndarray) -> tuple[int, int]:
    low, high = np.quantile(_sample(pixels), [_OUTLIERS, 1 - _OUTLIERS], method="nearest")
    return int(low), int(high)


def levels_for(low: int, high: int) -> Levels:
    """A sensor's whole range, or else the narrow band in which a thermal picture lies."""
    top = next(2**bits for bits in _SENSOR_BITS if high < 2**bits)
    if 4 * (high - low) >= top:
        return Levels(0, top - 1)
    # With room for something warmer to come in, and without amplifying the noise of a flat view.
    width = max(round(1.25 * (high - low)), 255)
    black = min(max((low + high - width) // 2, 0), 2**16 - 1 - width)
    return Levels(black, black + width)


def _sample(pixels: np.ndarray) -> np.ndarray:
    return pixels.reshape(-1)[:: pixels.size // _MOST_SAMPLES + 1]
