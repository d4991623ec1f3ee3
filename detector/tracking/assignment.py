"""The cheapest assignment, by shortest augmenting paths (Jonker and Volgenant, 1987).

SciPy has it too, but importing that takes as long as tracking three seconds of video.
"""

import numpy as np

from detector.base.runtime.compiling import brief_kernel


def best_pairs(costs: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest assignment of rows to columns, where leaving a pair apart costs `limit`."""
    # A spare column for each row that is too many lets every row have one.
    height, width = costs.shape
    padded = np.full((height, max(height, width)), float(limit))
    padded[:, :width] = np.fmin(costs, limit)
    count = padded.shape[1]
    owners, before = np.full((2, count), -1)
    _assign(padded, owners, before, np.zeros(count), np.empty(count), np.empty(count, bool))
    columns = owners.argsort()[count - height :]
    (rows,) = (padded[np.arange(height), columns] < limit).nonzero()
    return rows, columns[rows]


@brief_kernel
def _assign(
    costs: np.ndarray,
    owners: np.ndarray,
    before: np.ndarray,
    prices: np.ndarray,
    distances: np.ndarray,
    is_settled: np.ndarray,
) -> None:
    """Fill in the row that owns each column. The other arrays are room to work in."""
    columns = range(len(owners))
    for start in range(len(costs)):
        for each in columns:
            distances[each], is_settled[each] = np.inf, False
        # Dijkstra's search for a free column. The way on from any other leads through its owner.
        row, column, so_far = start, -1, 0.0
        while row >= 0:
            nearest = -1
            for each in columns:
                if is_settled[each]:
                    continue
                distance = so_far + costs[row, each] - prices[each]
                if distance < distances[each]:
                    distances[each], before[each] = distance, column
                further = distances[each] - distances[nearest]
                if nearest < 0 or further < 0 or (further == 0 and owners[each] < 0):
                    nearest = each
            column, row = nearest, owners[nearest]
            is_settled[column] = True
            so_far = distances[column] - costs[row, column] + prices[column]
        for each in columns:
            if is_settled[each]:
                prices[each] += distances[each] - distances[column]
        while column >= 0:  # each row on the way moves on by one column
            owners[column] = owners[before[column]] if before[column] >= 0 else start
            column = before[column]
