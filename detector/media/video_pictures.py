"""Decoded frames as pictures, which stay in the decoder's format until RGB is needed."""

import threading
from collections.abc import Callable

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from detector.errors import PedhogError, cause
from detector.media.decoding import VideoError, upright_rgb
from detector.media.pictures import Picture

_LUMA_FIRST = {"gray", "nv12", "nv21"} | {
    f"{kind}{sampling}p" for kind in ("yuv", "yuvj") for sampling in (411, 420, 422, 440, 444)
}
"""Formats whose first plane is the brightness, in 8 bits."""


class VideoPictures:
    """Makes the pictures of one stream."""

    def __init__(self) -> None:
        self._local = threading.local()
        self._layout: tuple[object, ...] = ()
        self._size, self._has_luma = (0, 0), False

    def __call__(self, frame: av.VideoFrame) -> Picture:
        layout, rgb = (frame.width, frame.height, frame.format.name), None
        if layout != self._layout:
            # The first frame of its kind is converted at once, and shows what the others give.
            rgb = self._convert(frame)
            self._layout, self._size = layout, (rgb.shape[1], rgb.shape[0])
            self._has_luma = (
                frame.format.name in _LUMA_FIRST
                and self._size == (frame.width, frame.height)
                and frame.side_data.get("DISPLAYMATRIX") is None
            )
        return _DecodedPicture(frame, rgb, self._convert, self._size, self._has_luma)

    def _convert(self, frame: av.VideoFrame) -> np.ndarray:
        if not hasattr(self._local, "converter"):
            self._local.converter = VideoReformatter()
        return upright_rgb(frame, self._local.converter)


class _DecodedPicture(Picture):
    def __init__(
        self,
        frame: av.VideoFrame,
        rgb: np.ndarray | None,
        convert: Callable[[av.VideoFrame], np.ndarray],
        size: tuple[int, int],
        has_luma: bool,
    ) -> None:
        super().__init__(rgb)
        self._frame, self._convert, self._size, self._has_luma = frame, convert, size, has_luma

    @property
    def size(self) -> tuple[int, int]:
        return self._size

    @property
    def luma(self) -> np.ndarray:
        if not self._has_luma:
            return super().luma
        plane = self._frame.planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
        rows.flags.writeable = False  # the decoder predicts later frames from these bytes
        return rows.reshape(plane.height, plane.line_size)[:, : plane.width]

    def _read(self) -> np.ndarray:
        try:
            return self._convert(self._frame)
        except (av.FFmpegError, VideoError) as error:
            raise PedhogError(f"cannot read the video: {cause(error)}") from error
