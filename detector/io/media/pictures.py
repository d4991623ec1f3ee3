"""Pixels that are read or converted only when somebody asks for them."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from detector.base.errors import PedhogError
from detector.io.media.images import image_size, read_image


class Picture:
    """An image or a frame, upright. `np.asarray(picture)` is its `rgb`."""

    key_frames: int | None = None
    """How many its video has had so far. None if it is not from a video."""

    def __init__(self, rgb: np.ndarray | None = None) -> None:
        self._rgb = rgb
        self._lock = threading.Lock()

    @property
    def rgb(self) -> np.ndarray:
        """(height, width, 3) uint8."""
        with self._lock:
            if self._rgb is None:
                self._rgb = self._read()
            return self._rgb

    @property
    def luma(self) -> np.ndarray:
        """(height, width) uint8 brightness, for reading only. Most video has it at no cost."""
        return np.asarray(Image.fromarray(self.rgb).convert("L"))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.rgb.shape[1], self.rgb.shape[0]

    def forget(self) -> None:
        """Free the pixels of a picture that can read them again."""
        self._rgb = None

    def _read(self) -> np.ndarray:
        raise NotImplementedError

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.rgb.astype(dtype or np.uint8, copy=bool(copy))

    def __reduce__(self) -> tuple[Any, ...]:
        return Picture, (self.rgb,)


class ImageFile(Picture):
    """It travels to a cluster's worker as its path, and is read there."""

    def __init__(self, name: str, path: Path | None = None) -> None:
        super().__init__()
        self._name, self._path = name, path or Path(name).absolute()

    @property
    def size(self) -> tuple[int, int]:
        return image_size(self._name) if self._rgb is None else super().size

    def _read(self) -> np.ndarray:
        try:
            return read_image(self._path)
        except PedhogError as error:
            raise PedhogError(str(error).replace(str(self._path), self._name, 1)) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return ImageFile, (self._name, self._path)
