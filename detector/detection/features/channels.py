"""What a stage's channels measure: their groups, and the edges that they describe."""

import numpy as np

from detector.detection.features.extractor import Extractor


def labelled_channels(extractor: Extractor) -> dict[str, np.ndarray]:
    """The channels that share each label, in order of appearance."""
    labels = [label for family, _ in extractor.families for label in family.labels]
    return {label: np.flatnonzero(np.array(labels) == label) for label in labels}


def edge_strengths(extractor: Extractor, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fold (rows, columns, channels) values into one for each cell and direction of an edge.

    Returns those, and the directions in degrees below 180. Only the first oriented family is
    used. If its grid positions are blocks, a cell gets the mean of the blocks that hold it.
    """
    family, channels = next(pair for pair in extractor.families if pair[0].angles)
    along_edge = (np.array(family.angles) + 90) % 180
    directions, slots = np.unique(along_edge.round(6), return_inverse=True)
    places = np.array(family.places or [(0, 0)] * len(slots))
    offsets = np.rint(places - places.min(axis=0)).astype(int)
    rows, columns, _ = values.shape
    more_columns, more_rows = offsets.max(axis=0)
    sums = np.zeros((rows + more_rows, columns + more_columns, len(directions)))
    counts = np.zeros_like(sums)
    for channel, (slot, (x, y)) in enumerate(zip(slots, offsets, strict=True), channels.start):
        sums[y : y + rows, x : x + columns, slot] += values[..., channel]
        counts[y : y + rows, x : x + columns, slot] += 1
    return sums / counts.clip(1), directions


def has_edges(extractor: Extractor) -> bool:
    return any(family.angles for family, _ in extractor.families)
