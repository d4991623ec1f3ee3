"""An image at every scale, in the tones that a model reads: cut any region out at any size."""

import math
from functools import lru_cache, partial

import numpy as np

from detector.base.runtime.compiling import inner_kernel, kernel
from detector.base.runtime.scratch import scratch
from detector.base.runtime.simd import CAN_LOOK_UP, convert, every, load, look_up, store
from detector.base.runtime.workers import Threads
from detector.detection.model import Window

_LANES = 32  # output pixels per step
_SLACK = 128  # spare bytes after a buffer, so that its last vector needs no special case
_STRIP = 8  # rows that are resampled together
_BAND_OCTAVES = 3  # halvings that each thread does in its own band of rows
ALONE = Threads(1)

_DAYLIGHT = 100  # the mean level, of 255, that a dim image is brightened to
_UNBURNT = 0.9  # the share of an image that brightening must leave below white
_SAMPLES = 32  # pixels along each side that the gain is judged by


class Pyramid:
    """Holds the image and its repeated halvings. Any other scale is interpolated on demand."""

    def __init__(
        self,
        image: np.ndarray,
        reader: Window | None = None,
        *,
        bgr: bool = False,
        threads: Threads = ALONE,
    ) -> None:
        """`image` is uint8, (height, width, 3) or (height, width, 1).

        Its tones are set as `reader` wants them, or else left alone.
        """
        self._tones = None if reader is None else tone_curve(image, reader)
        self.height, self.width = image.shape[:2]
        self._red, self._blue = (2, 0) if bgr else (0, 2)
        octaves, end = [], 0
        for octave in range(min(self.height, self.width).bit_length()):
            height, width = self.height >> octave, self.width >> octave
            octaves.append((end, height, width))
            end += 3 * height * width
        self._octaves = np.array(octaves, np.int64)
        self._bytes = scratch((end + _SLACK,), np.uint8)
        # A band of a multiple of 2ⁿ rows needs no other for n halvings. The rest are tiny.
        band = (self.height // threads.count >> _BAND_OCTAVES) + 1 << _BAND_OCTAVES
        threads.share(partial(self._fill_band, image, band), range(0, self.height, band))
        _halve_repeatedly(self._bytes, self._octaves[_BAND_OCTAVES:], 0, self.height)

    def _fill_band(self, image: np.ndarray, rows: int, top: int) -> None:
        whole = self._bytes[: 3 * self.height * self.width].reshape(self.height, self.width, 3)
        band, source = whole[top : top + rows], image[top : top + rows]
        if self._tones is None or source.shape != band.shape or not source.flags.c_contiguous:
            band[:], source = source, band
        if self._tones is not None:
            apply_tones(source.reshape(-1), self._tones, band.reshape(-1))
        _halve_repeatedly(self._bytes, self._octaves[: _BAND_OCTAVES + 1], top, top + rows)

    def cut(self, regions: np.ndarray, width: int, height: int) -> np.ndarray:
        """Resample (n, 4) boxes to (n, 3, height, width) RGB planes.

        Beyond the image its edge pixels repeat. A box with x1 < x0 gives a mirror image.
        """
        if width * min(height, _STRIP) < _LANES:  # too few pixels for one vector
            wider = regions.astype(np.float64)
            wider[:, 2] += (regions[:, 2] - regions[:, 0]) * (_LANES / width - 1)
            return np.ascontiguousarray(self.cut(wider, _LANES, height)[..., :width])
        pixels = self.cut_each(regions, np.full((len(regions), 2), (width, height)))
        return pixels.reshape(len(regions), 3, height, width)

    def cut_each(self, regions: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """Like `cut`, with a width and height for each box. The planes follow one another, flat."""
        pixels = scratch((3 * int(shapes[:, 0] @ shapes[:, 1]),), np.uint8)
        self._cut_into(np.ascontiguousarray(regions, np.float64), shapes, pixels)
        return pixels

    def _cut_into(self, regions: np.ndarray, shapes: np.ndarray, pixels: np.ndarray) -> None:
        _resample(self._bytes, self._octaves, regions, shapes, self._red, self._blue, pixels)


def cut_features(
    window: Window, pyramid: Pyramid, boxes: np.ndarray, context: int | None = 0
) -> np.ndarray:
    """(n, rows, columns, channels) features of the windows around these objects.

    A sliding window sees its neighbouring cells; `context` cuts that many with it, and
    None as many as its features read.
    """
    context = window.extractor.context if context is None else context
    return region_features(window, pyramid, window.regions(boxes, context), context)


def region_features(
    window: Window, pyramid: Pyramid, regions: np.ndarray, context: int
) -> np.ndarray:
    return plane_features(window, pyramid.cut(regions, *window.pixels(context)), context)


def plane_features(window: Window, planes: np.ndarray, context: int) -> np.ndarray:
    grids = window.extractor(planes)
    return grids[:, context : context + window.rows, context : context + window.columns]


@kernel
def _halve_repeatedly(pixels: np.ndarray, octaves: np.ndarray, start: int, end: int) -> None:
    """Fill each octave with the 2×2 means of the one before, below these rows of the first."""
    for octave in range(1, len(octaves)):
        source, stride = octaves[octave - 1, 0], 3 * octaves[octave - 1, 2]
        target, height, width = octaves[octave, 0], octaves[octave, 1], octaves[octave, 2]
        means = np.empty(stride + _SLACK, np.uint8)
        for y in range(start >> octave, min(end >> octave, height)):
            for x in range(0, 6 * width, 32):
                top = source + 2 * y * stride + x
                sums = convert(load(pixels, top, 32), np.uint16)
                sums += convert(load(pixels, top + 3, 32), np.uint16)
                sums += convert(load(pixels, top + stride, 32), np.uint16)
                sums += convert(load(pixels, top + stride + 3, 32), np.uint16)
                store(means, x, convert((sums + 2) >> 2, np.uint8))
            for x in range(width - 1):  # the fourth byte is overwritten by the next pixel
                store(pixels, target + 3 * (y * width + x), load(means, 6 * x, 4))
            store(pixels, target + 3 * (y + 1) * width - 3, load(means, 6 * width - 6, 3))


@inner_kernel
def blend(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Mix two vectors of bytes, with `share` 256ths of the second."""
    return _mix(convert(first, np.uint16), convert(second, np.uint16), share)


@inner_kernel
def _mix(low: np.ndarray, high: np.ndarray, share: np.ndarray) -> np.ndarray:
    return convert((low * 256 + (high - low) * share + 128) >> 8, np.uint8)


@inner_kernel
def _source_position(start: float, step: float, index: int, size: int) -> np.int64:
    """Where an output pixel's centre lies among the source's centres, in 256ths of a pixel."""
    position = min(max(start + (index + 0.5) * step - 0.5, 0.0), size - 1.0)
    return np.int64(position * 256 + 0.5)


@kernel
def _resample(
    pixels: np.ndarray,
    octaves: np.ndarray,
    regions: np.ndarray,
    shapes: np.ndarray,
    red: int,
    blue: int,
    planes: np.ndarray,
) -> None:
    """Interpolate bilinearly in the smallest octave that still has enough pixels."""
    widest, end = 0, 0
    for region in range(len(shapes)):
        widest = max(widest, shapes[region, 0])
    # Each step takes a strip of rows, so that none reads what has only just been written.
    stride = 3 * octaves[0, 2] + _SLACK
    strip, pairs = np.empty(_STRIP * stride, np.uint8), np.empty(4 * _STRIP * widest, np.uint16)
    pair_bytes = pairs.view(np.uint8)
    lefts, shares = np.empty(widest, np.uint32), np.empty(_STRIP * widest, np.uint16)
    for region in range(len(shapes)):
        width, height = shapes[region, 0], shapes[region, 1]
        plane = height * width
        begin, end = end, end + 3 * plane
        x0, y0 = regions[region, 0], regions[region, 1]
        step_x, step_y = (regions[region, 2] - x0) / width, (regions[region, 3] - y0) / height
        octave = 0
        while step_y > 1.9999 and octave + 1 < len(octaves):
            x0, y0, step_x, step_y, octave = x0 / 2, y0 / 2, step_x / 2, step_y / 2, octave + 1
        source, rows, columns = octaves[octave, 0], octaves[octave, 1], octaves[octave, 2]
        for x in range(width):
            position = _source_position(x0, step_x, x, columns)
            lefts[x], shares[x] = 3 * (position >> 8), position & 255
        for y in range(1, _STRIP):
            for x in range(width):
                shares[np.uint64(y * width + x)] = shares[x]
        ends = np.int64(lefts[0]), np.int64(lefts[width - 1])
        first, last = min(ends[0], ends[1]), max(ends[0], ends[1])
        span = (last + 6 - first + 63) // 64 * 64

        for top in range(0, height, _STRIP):
            deep = min(_STRIP, height - top)
            if deep * width < _LANES:  # it then overlaps the strip before
                top, deep = height - _STRIP, _STRIP
            for y in range(deep):
                position = _source_position(y0, step_y, top + y, rows)
                above = source + 3 * columns * (position >> 8) + first
                below = above + 3 * columns if position & 255 else above
                for x in range(0, span, 64):
                    upper, lower = load(pixels, above + x, 64), load(pixels, below + x, 64)
                    store(strip, y * span + x, blend(upper, lower, position & 255))
            for x in range(width):  # one load fetches both neighbours, all three colours
                left = np.int64(lefts[np.uint64(x)]) - first
                for y in range(_STRIP):  # all of them, so that the loop unrolls
                    store(pair_bytes, 8 * (y * width + x), load(strip, y * span + left, 8))
            start = begin + top * width
            for x in range(0, deep * width, _LANES):
                x = min(x, deep * width - _LANES)
                reds, greens, blues = mix_pairs(load(pairs, 4 * x, 128), load(shares, x, _LANES))
                store(planes, start + x + red * plane, reds)
                store(planes, start + x + plane, greens)
                store(planes, start + x + blue * plane, blues)


@inner_kernel
def mix_pairs(pairs: np.ndarray, share: np.ndarray) -> tuple:
    """Each pair of pixels is four 16-bit words: RG, BR, GB, and one to spare."""
    first, second, third = every(pairs, 0, 4), every(pairs, 1, 4), every(pairs, 2, 4)
    return (
        _mix(first & 255, second >> 8, share),
        _mix(first >> 8, third & 255, share),
        _mix(second & 255, third >> 8, share),
    )


def tone_curve(image: np.ndarray, window: Window) -> np.ndarray | None:
    """The level that each of the 256 becomes, or None if all stay as they are.

    It brightens a dim image and opens up shadows. HOG divides contrast out only down to a floor
    that keeps noise quiet, and a person at night, or in a dark doorway, lies under that floor.
    """
    gain = _gain(image, window.max_gain) if window.max_gain > 1 else 1
    if gain == window.gamma == 1:
        return None
    shares = np.minimum(np.arange(256) * (gain / 255), 1)
    return (255 * shares**window.gamma + 0.5).astype(np.uint8)


def _gain(image: np.ndarray, most: float) -> float:
    """Brings the mean level up to daylight's, unless that would burn out much of the image."""
    down, across = (math.ceil(side / _SAMPLES) for side in image.shape[:2])
    levels = np.sort(image[down // 2 :: down, across // 2 :: across], axis=None, kind="stable")
    bright = int(levels[int(_UNBURNT * len(levels))])
    return max(min(_DAYLIGHT / (float(levels.mean()) + 1), 255 / (bright + 1), most), 1)


def apply_tones(levels: np.ndarray, curve: np.ndarray, out: np.ndarray) -> None:
    """64 levels at a time if the processor can, and else two, in a table of every pair."""
    whole = len(levels) // 64 * 64
    given = levels[:whole]
    given.flags.writeable = False  # or Numba would compile for both kinds of array
    if CAN_LOOK_UP:
        _look_up_vectors(given, curve, out)
    else:
        pairs = _pair_table(curve.tobytes())
        _look_up_pairs(given.view(np.uint16), pairs, out[:whole].view(np.uint16))
    out[whole:] = curve[levels[whole:]]


@kernel
def _look_up_vectors(levels: np.ndarray, curve: np.ndarray, results: np.ndarray) -> None:
    table = load(curve, 0, 256)
    for at in range(0, len(levels), 64):
        store(results, at, look_up(table, load(levels, at, 64)))


@lru_cache(maxsize=4)
def _pair_table(curve: bytes) -> np.ndarray:
    levels = np.frombuffer(curve, np.uint8).astype(np.uint16)
    return (levels[:, None] << 8 | levels).ravel()


@kernel
def _look_up_pairs(pairs: np.ndarray, table: np.ndarray, results: np.ndarray) -> None:
    for at in range(len(pairs)):
        results[at] = table[pairs[at]]
