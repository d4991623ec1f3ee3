"""The names and limits that several parts share."""

import re

from detector.base.options import Choice


class PresetName(Choice):
    """From the quickest search to the most thorough."""

    fast = "fast"
    balanced = "balanced"
    accurate = "accurate"


MODEL = "pedestrian"
BUNDLED = (MODEL, "dalal-triggs")

MAX_PIXELS = 200_000_000
"""Per image, also after the upsampling that a small `min_height` implies."""
MAX_MODEL_BYTES = 256 * 2**20
"""A model's arrays once unpacked."""
MAX_DESCRIPTOR_VALUES = 1_000_000_000
"""What one call of `HOGDescriptor.compute` returns: 4 GB."""
CELL, CELLS = 8, range(2, 33)
"""The side of a cell in pixels, for descriptors and weights that users bring."""
MAX_WINDOW_SIDE = 512
"""A model's window, in pixels."""


def is_people(label: str) -> bool:
    return label.lower() in ("person", "people", "pedestrian")


def nouns(label: str) -> tuple[str, str]:
    """What one and several of a model's objects are called."""
    if is_people(label):
        return "person", "people"
    name = label if is_plain_text(label) and label.strip() else "object"
    if re.search(r"([xz]|[cs]h|[su]s)$", name):
        return name, name + "es"
    ending = "s" * bool(re.search("[a-rt-z]$", name))
    return name, re.sub(r"(?<=[^aeiou])ys$", "ies", name + ending)


def is_plain_text(text: str) -> bool:
    """Whether it has nothing that breaks a line or steers a terminal. Any space is fine."""
    return not re.search(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]", text)
