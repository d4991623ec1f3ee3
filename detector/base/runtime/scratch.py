"""Arrays that a thread uses again for every frame.

Fresh megabytes come from the operating system a page at a time, which took a quarter of a scan.
"""

import math
import sys
import threading

import numpy as np
from numpy.typing import DTypeLike

_SMALLEST, _LARGEST = 2**16, 2**25  # bytes: less is quick anyway, and more is not worth keeping
_KEPT = 6  # how many arrays a thread keeps
_local = threading.local()


def scratch(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Like `np.empty`, but in memory that is handed out again once nothing refers to it."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not _SMALLEST <= size <= _LARGEST:
        return np.empty(shape, dtype)
    kept: list[np.ndarray] = vars(_local).setdefault("kept", [])
    free = [index for index in range(len(kept)) if _references(kept, index) == _UNUSED]
    # The smallest that fits, which leaves the large ones for those who need them.
    fitting = [kept[index] for index in free if len(kept[index]) >= size]
    if fitting:
        return np.ndarray(shape, dtype, min(fitting, key=len))
    room = np.empty(size + size // 8, np.uint8)
    if len(kept) < _KEPT:
        kept.append(room)
    elif free:
        kept[free[0]] = room
    return np.ndarray(shape, dtype, room)


def _references(kept: list[np.ndarray], index: int) -> int:
    """Every view of an array counts, so this tells whether one is still alive."""
    return sys.getrefcount(kept[index])


_UNUSED = _references([np.empty(0)], 0)
