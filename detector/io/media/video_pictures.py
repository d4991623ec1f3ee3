"""Decoded frames as a player shows them. They stay in the decoder's format until RGB is needed."""

import threading
from dataclasses import dataclass, replace

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from detector.base.errors import PedhogError, cause
from detector.io.media.bit_depth import Levels, levels_for, used_range
from detector.io.media.decoding import VideoError
from detector.io.media.pictures import Picture

_LUMA_FIRST = {"gray", "nv12", "nv21"} | {
    f"{kind}{sampling}p" for kind in ("yuv", "yuvj") for sampling in (411, 420, 422, 440, 444)
}
"""Formats whose first plane is the brightness, in 8 bits."""
_MOST_STRETCH = 4
"""A pixel that is said to be wider or taller than this is a mistake in the header."""
# By their numbers in ITU-T H.273.
_UNSPECIFIED_MATRIX, _RESERVED_MATRIX = 2, 3
_RARE_MATRICES = {8: "YCgCo", 10: "BT.2020 with constant luminance", 11: "SMPTE 2085", 14: "ICtCp"}


@dataclass(frozen=True)
class _Display:
    """How a stream's frames are shown."""

    width: int
    """With square pixels, before any turn."""
    height: int
    transposed: bool
    steps: tuple[int, int]
    """Down and across, after transposing: -1 where the picture is flipped."""
    converters: threading.local
    """Setting one up costs more than using it, so each thread keeps its own."""
    levels: Levels | None = None
    """For 16-bit grey."""

    @property
    def size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.transposed else (self.width, self.height)

    def is_as_stored(self, frame: av.VideoFrame) -> bool:
        return self.width == frame.width and not self.transposed and self.steps == (1, 1)

    def rgb(self, frame: av.VideoFrame) -> np.ndarray:
        if self.levels:
            frame = av.VideoFrame.from_ndarray(self.levels.apply(frame.to_ndarray()), "gray")
        if not hasattr(self.converters, "own"):
            self.converters.own = VideoReformatter()
        try:
            shown = self.converters.own.reformat(frame, self.width, format="rgb24", threads=1)
        except av.FFmpegError as error:
            if matrix := _RARE_MATRICES.get(frame.colorspace):
                raise VideoError(f"its colour matrix, {matrix}, is not supported") from error
            raise
        pixels = shown.to_ndarray()
        down, across = self.steps
        return (pixels.swapaxes(0, 1) if self.transposed else pixels)[::down, ::across]


class VideoPictures:
    """Makes the pictures of one stream."""

    def __init__(self, stream: av.VideoStream | av.VideoCodecContext) -> None:
        self._codec = stream.codec_context if isinstance(stream, av.VideoStream) else stream
        # A container may overrule the codec, which in turn learns the aspect only at a key frame.
        stated = stream.sample_aspect_ratio
        self._overruling_aspect = stated if stated != self._codec.sample_aspect_ratio else None
        self._layout: tuple[object, ...] = ()
        self._display: _Display
        self._key_frames = 0

    def __call__(self, frame: av.VideoFrame) -> Picture:
        if frame.colorspace == _RESERVED_MATRIX:
            frame.colorspace = _UNSPECIFIED_MATRIX
        layout = frame.width, frame.height, frame.format.name
        is_new, self._layout = layout != self._layout, layout
        if is_new:
            width = max(1, round(frame.width * self._pixel_aspect()))
            self._display = _Display(width, frame.height, *_orientation(frame), threading.local())
        if frame.format.name.startswith("gray16"):
            # The levels stay for as long as they suit, so that the picture does not flicker.
            pixels, levels = frame.to_ndarray(), self._display.levels
            if not (levels and levels.suit(pixels)):
                self._display = replace(self._display, levels=levels_for(*used_range(pixels)))
        # The first frame of its kind is converted at once, so that a failure ends the video.
        rgb = self._display.rgb(frame) if is_new else None
        picture = _DecodedPicture(frame, self._display, rgb)
        picture.key_frames = self._key_frames = self._key_frames + frame.key_frame
        return picture

    def _pixel_aspect(self) -> float:
        aspect = float(self._overruling_aspect or self._codec.sample_aspect_ratio or 1)
        is_credible = 1 / _MOST_STRETCH <= aspect <= _MOST_STRETCH
        return aspect if is_credible and abs(aspect - 1) > 0.01 else 1


def _orientation(frame: av.VideoFrame) -> tuple[bool, tuple[int, int]]:
    """The display matrix, to the nearest quarter turn. It takes (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, (1, 1)
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32, 5).tolist()
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, (-1 if down < 0 else 1, -1 if across < 0 else 1)


class _DecodedPicture(Picture):
    def __init__(self, frame: av.VideoFrame, display: _Display, rgb: np.ndarray | None) -> None:
        super().__init__(rgb)
        self._frame, self._display = frame, display

    @property
    def size(self) -> tuple[int, int]:
        return self._display.size

    @property
    def luma(self) -> np.ndarray:
        if not (self._frame.format.name in _LUMA_FIRST and self._display.is_as_stored(self._frame)):
            return super().luma
        plane = self._frame.planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
        rows.flags.writeable = False  # the decoder predicts later frames from these bytes
        return rows.reshape(plane.height, plane.line_size)[:, : plane.width]

    def _read(self) -> np.ndarray:
        try:
            return self._display.rgb(self._frame)
        except (av.FFmpegError, VideoError) as error:
            raise PedhogError(f"cannot read the video: {cause(error)}") from error
