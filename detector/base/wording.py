"""How messages and pages spell out counts, days, lengths of time, shares and odd names."""

import math
import re
from datetime import date


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def duration(seconds: float) -> str:
    unit, name = next(((u, n) for u, n in ((3600, "h"), (60, "min")) if seconds >= u), (1, "s"))
    return f"{round(seconds / unit, 1):,g} {name}"


def day_text(day: date) -> str:
    return f"{day:%a} {day.day} {day:%b}"


def video_time(seconds: float) -> str:
    """As a player shows it: 0:07, 12:30.5 or 1:02:03."""
    minutes, rest = divmod(round(seconds, 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{rest:06.3f}".rstrip("0").rstrip(".")
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


def share(part: float) -> str:
    """In whole percent, of which 0% means nothing at all, and 100% all but a trifle."""
    return "under 1%" if 0 < part < 0.01 else f"{math.floor(100 * part + 0.1)}%"


def printable(text: str) -> str:
    """Spell out the bytes of a name that are not UTF-8, which Python holds as surrogates."""
    text = re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", text)
    return text.encode(errors="backslashreplace").decode()
