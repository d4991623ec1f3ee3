"""A machine whose two clocks move only when a test says so."""

from datetime import UTC, datetime

from detector.counting.events import Event
from detector.service import clock, state


class Machine:
    """It stands in for the module `time`. `wrong` is by how much its clock is ahead."""

    def __init__(self, monkeypatch):
        self.now, self.wrong = datetime(2024, 1, 2, 22, tzinfo=UTC).timestamp(), 0
        self._booted = self.now - 1000
        for module in clock, state:
            monkeypatch.setattr(module, "time", self)

    def time(self):
        return self.now + self.wrong

    def monotonic(self):
        return self.now - self._booted

    def crossing(self, way):
        """As a worker tells of it."""
        return Event(
            "door", 0, 0, datetime.fromtimestamp(self.monotonic(), UTC), way, 1, "entrance"
        )
