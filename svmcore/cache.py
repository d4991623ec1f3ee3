"""A bounded store for rows of the Gram matrix."""

import numpy as np
from numpy import ndarray


class RowCache:
    """Rows of a square matrix over the `active` samples; the least recently used one goes first.

    Compiled code reads row i as `table[slots[i]]`, where -1 means absent, and stamps `last_used`.
    """

    def __init__(self, active: ndarray, megabytes: float) -> None:
        count = len(active)
        # An SMO step needs two rows at once.
        self._memory = np.empty(min(count**2, max(2 * count, int(megabytes * 2**20 / 8))))
        self._lay_out(active)

    def store(self, i: int, row: ndarray, now: int) -> None:
        slot = self.last_used.argmin()
        if self._owners[slot] >= 0:
            self.slots[self._owners[slot]] = -1
        self.table[slot], self.last_used[slot] = row, now
        self.slots[i], self._owners[slot] = slot, i

    def narrow(self, keep: ndarray) -> None:
        """Drop the active samples outside the mask `keep`. Shorter rows leave room for more."""
        table, slots, last_used = self.table, self.slots[keep], self.last_used
        self._lay_out(self.active[keep])
        # Rows move toward the front of the same memory, so the foremost must move first.
        for i in np.argsort(slots)[np.count_nonzero(slots < 0) :]:
            self.store(i, table[slots[i]][keep], last_used[slots[i]])

    def _lay_out(self, active: ndarray) -> None:
        count = len(active)
        capacity = min(count, len(self._memory) // count)
        self.active = active
        self.table = self._memory[: capacity * count].reshape(capacity, count)
        self.slots = np.full(count, -1)
        self.last_used, self._owners = np.full(capacity, -1), np.full(capacity, -1)
