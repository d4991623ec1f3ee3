"""A refused login is tried seldom, since cameras lock after five to seven tries."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import av

from detector.io.media.decoding import VideoError

PAUSES = (30.0, 300.0, 900.0)
"""Seconds after the first refusal in a row, the second, and each further one."""
_REASONS = {
    401: "the user name or password is wrong or missing (401 Unauthorized)",
    403: "access is denied, or the account is locked (403 Forbidden)",
}

_refusals: dict[str, tuple[int, float, int]] = {}
"""Each address's status, next try and count. They outlast a run, as `serve` starts runs anew."""


class Refused(VideoError):
    def __init__(self, status: int) -> None:
        super().__init__(_REASONS[status])
        self.status = status


@contextmanager
def trying(address: str) -> Iterator[None]:
    """Around a connection. Until its next try is due, the last refusal stands for the answer."""
    if seconds_to_wait(address):
        raise Refused(_refusals[address][0])
    try:
        yield
    except Refused as error:
        raise _noted(address, error.status) from None
    except av.HTTPUnauthorizedError:
        raise _noted(address, 401) from None
    except av.HTTPForbiddenError:
        raise _noted(address, 403) from None


def seconds_to_wait(address: str) -> float:
    return max(0, _refusals[address][1] - time.monotonic()) if address in _refusals else 0


def accepted(address: str) -> None:
    _refusals.pop(address, None)


def _noted(address: str, status: int) -> Refused:
    count = _refusals[address][2] if address in _refusals else 0
    _refusals[address] = status, time.monotonic() + PAUSES[min(count, len(PAUSES) - 1)], count + 1
    return Refused(status)
