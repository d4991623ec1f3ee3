"""How a camera's empty scene differs from an earlier picture of it: by light, a move or fog."""

from typing import Literal

import cv2
import numpy as np

SIZE = (128, 96)  # A view is a grey picture of so many pixels.
_MARGIN = 12  # So many are left out at each side, where recorders write a clock.
_SWAY = 2  # A view that has shifted by up to so many is the same.
_ALIKE = (0.25, 0.6)  # Edges correlate less if the camera has moved, and if the light is another.
_BETTER = 1.25  # It has also moved if they correlate so many times as well once they are shifted.
_FOGGED = (0.4, 0.55)  # Fog begins below this share of the earlier sharpness, and ends above this.
_DARK = 0.35  # A view with a smaller share of the other's brightness cannot be compared with it.
_CELLS = (8, 6)  # Sharpness is compared in so many cells, since fog covers all and a thing few.
_MOST = 0.67  # This share of them must have lost it.
_ROUNDING = 1.0  # Whole grey levels give every cell so much sharpness.
_BARE = (0.7, 8)  # A cell with less than so much more is bare, and a view with fewer other cells.
_FLAT = 8  # Fog keeps the light and dark parts in place, or lets them differ by fewer grey levels.
_FAINT = 3.0  # An edge of so many grey levels counts half as much as the strongest.

Change = Literal["none", "light", "moved", "fogged", "dark"]


def view_of(grey: np.ndarray) -> np.ndarray:
    return cv2.resize(grey, SIZE, interpolation=cv2.INTER_AREA)


def change_between(earlier: np.ndarray, now: np.ndarray, was_fogged: bool = False) -> Change:
    """After a change of "light", `now` is the better one to compare later views with."""
    light = (_middle(now).mean() + 1) / (_middle(earlier).mean() + 1)
    if light < _DARK:
        return "dark"
    before, after = _sharpness(earlier), _sharpness(now)
    if (has_edges := before >= _BARE[0]).sum() < _BARE[1]:
        return "light" if (after >= _BARE[0]).sum() >= _BARE[1] else "none"
    # Less light makes every edge fainter, but fog does so without darkening the picture.
    clarity = np.quantile(after[has_edges] / before[has_edges], _MOST) / min(light, 1)
    scores = cv2.matchTemplate(_edges(now), _middle(_edges(earlier)), cv2.TM_CCOEFF_NORMED)
    in_place = _middle(scores, _MARGIN - _SWAY).max()
    layout = cv2.matchTemplate(_middle(now), _middle(earlier), cv2.TM_CCOEFF_NORMED).item()
    if clarity < _FOGGED[was_fogged] and (layout > _ALIKE[1] or _middle(now).std() < _FLAT):
        return "fogged"
    has_shifted = scores.max() > max(_BETTER * in_place, _ALIKE[0])
    if has_shifted or (in_place < _ALIKE[0] and light < 1 / _DARK):
        return "moved"
    return "light" if in_place < _ALIKE[1] or clarity > 1 / _FOGGED[0] else "none"


def _middle(image: np.ndarray, margin: int = _MARGIN) -> np.ndarray:
    return image[margin:-margin, margin:-margin]


def _sharpness(view: np.ndarray) -> np.ndarray:
    steps = np.abs(_middle(cv2.Laplacian(view, cv2.CV_32F))).astype(np.float32)
    return np.sqrt(
        (cv2.resize(steps, _CELLS, interpolation=cv2.INTER_AREA) ** 2 - _ROUNDING).clip(0)
    )


def _edges(view: np.ndarray) -> np.ndarray:
    """Each pixel less those around it, so weighed that a few strong edges do not decide."""
    detail = view - cv2.blur(view.astype(np.float32), (5, 5))
    return detail / (np.abs(detail) + _FAINT)
