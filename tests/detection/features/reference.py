"""Slow, obvious versions of the feature families. Each takes one (3, height, width) image."""

from functools import partial
from itertools import product

import numpy as np

NEAR = [(0, 1), (1, 0), (1, 1), (1, -1)]
FAR = [(0, 2), (2, 0), (0, 3), (3, 0)]


def gradient(image):
    """Magnitude and degrees of the inner pixels, in the strongest colour. Blue wins a tie."""
    bgr = image[::-1].astype(np.float32)
    dx, dy = bgr[:, 1:-1, 2:] - bgr[:, 1:-1, :-2], bgr[:, 2:, 1:-1] - bgr[:, :-2, 1:-1]
    strongest = (dx * dx + dy * dy).argmax(axis=0)
    dx, dy = (np.choose(strongest, part).astype(float) for part in (dx, dy))
    return np.hypot(dx, dy), np.degrees(np.arctan2(dy, dx)) % 360


def pooled(votes, cell, down, across):
    """Weighted sums of (height, width, bins) votes over squares of two cells, a cell apart."""
    rows, columns = (side // cell - 1 for side in votes.shape[:2])
    sums = np.zeros((rows, columns, votes.shape[2]))
    for y, x in np.ndindex(rows, columns):
        square = votes[y * cell : (y + 2) * cell, x * cell : (x + 2) * cell]
        sums[y, x] = np.einsum("y,x,yxb->b", down, across, square)
    return sums


def triangle(cell, centre):
    return np.maximum(1 - np.abs(np.arange(2 * cell) + 0.5 - centre) / cell, 0)


def dalal(image, cell, gamma):
    magnitude, degrees = gradient(np.sqrt(image.astype(np.float32)) if gamma else image)
    apart = np.abs((degrees[..., None] - np.arange(10, 180, 20) + 90) % 180 - 90)
    votes = magnitude[..., None] * np.maximum(1 - apart / 20, 0)
    gaussian = np.exp(-((np.arange(2 * cell) - cell) ** 2) / (2 * (cell / 2) ** 2))
    halves = [gaussian * triangle(cell, centre * cell) for centre in (0.5, 1.5)]
    cells = np.stack([pooled(votes, cell, *pair) for pair in product(halves, halves)], axis=-1)
    blocks = cells.reshape(*cells.shape[:2], 36)
    blocks = np.minimum(blocks / (np.linalg.norm(blocks, axis=2, keepdims=True) + 3.6), 0.2)
    return blocks / (np.linalg.norm(blocks, axis=2, keepdims=True) + 1e-3)


def fhog(image, cell):
    magnitude, degrees = gradient(image)
    nearest = np.round(degrees / 20).astype(int) % 18  # the ties, 90° and 270°, go to even bins
    tent = triangle(cell, cell) / cell
    signed = pooled(magnitude[..., None] * np.eye(18)[nearest], cell, tent, tent)
    unsigned = signed[..., :9] + signed[..., 9:]
    energy = np.pad((unsigned**2).sum(axis=2), 1, mode="edge")
    grid = np.zeros((*signed.shape[:2], 31))
    for y, x in np.ndindex(signed.shape[:2]):
        for block, (top, left) in enumerate(product((y, y + 1), (x, x + 1))):
            norm = np.sqrt(energy[top : top + 2, left : left + 2].sum() + 244)
            clipped = np.minimum(np.r_[signed[y, x], unsigned[y, x]] / norm, 0.2)
            grid[y, x, :27] += clipped / 2
            grid[y, x, 27 + block] = clipped[:18].sum() / np.sqrt(18)
    return grid


def colour(image, cell, offsets):
    middle = np.zeros(2 * cell)
    middle[cell // 2 : cell // 2 + cell] = 1 / cell
    means = pooled(image[:, 1:-1, 1:-1].transpose(1, 2, 0) / 255, cell, middle, middle)
    red, green, blue = np.sqrt(means).transpose(2, 0, 1)
    own = np.dstack([(red + 2 * green + blue) / 4, 2 * (red - green), red + green - 2 * blue])
    rows, columns = red.shape
    likeness = np.zeros((rows, columns, len(offsets)))
    for y, x, index in np.ndindex(likeness.shape):
        other = np.clip(np.add((y, x), offsets[index]), 0, (rows - 1, columns - 1))
        likeness[y, x, index] = 0.5 / (1 + np.abs(own[y, x] - own[tuple(other)]).sum() / 0.08)
    return np.dstack([own, likeness])


def texture(image, cell):
    green = np.pad(image[1].astype(int), 1)
    cross = green[2:-2, :-4], green[4:, 2:-2], green[2:-2, 4:], green[:-4, 2:-2]
    patterns = sum((other > green[2:-2, 2:-2] + 3) << bit for bit, other in enumerate(cross))
    tent = triangle(cell, cell) / cell
    tent[[0, -1]] = 0
    return np.sqrt(pooled(np.eye(16)[patterns], cell, tent, tent))


REFERENCES = {
    "dalal": partial(dalal, gamma=True),
    "dalal-linear": partial(dalal, gamma=False),
    "fhog": fhog,
    "colour": partial(colour, offsets=[]),
    "colour-near": partial(colour, offsets=NEAR),
    "colour-far": partial(colour, offsets=NEAR + FAR),
    "texture": texture,
}
