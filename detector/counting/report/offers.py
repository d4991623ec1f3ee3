"""The options and the site file's text that count a source as it was counted for the report."""

import json
from fractions import Fraction
from os import PathLike
from typing import Any

from detector.base.hiding import without_secrets
from detector.counting.counter import SourceCounter
from detector.counting.options import TRACKING_ONLY, CameraOptions
from detector.io.media.inputs import without_password

_NOT_OFFERED = {"lines", "zones", "ignore", "threads"}  # the page's script adds the shapes


def offers(counter: SourceCounter) -> dict[str, Any]:
    """For `count` and `track`, each option with its value if it has one. For a site, its rows."""
    camera, fields = counter.settings, CameraOptions.model_fields
    own = {key: each for key, each in camera or () if key in fields and each != fields[key].default}
    own = {key: each for key, each in own.items() if key not in _NOT_OFFERED}
    if counter.anchor != "feet":  # which may have come from a model
        own["anchor"] = counter.anchor
    if "frame_aspect" in own:
        shape = Fraction(own["frame_aspect"]).limit_denominator()
        own["frame_aspect"] = f"{shape.numerator}:{shape.denominator}"
    if camera and (camera.model_to_learn or not isinstance(camera.model, str | PathLike)):
        del own["model"]  # there is no file to name
    has_model = "model" in own
    is_whole = camera and (camera.name or camera.join)  # and else this is one of its inputs
    site = {"source": camera.source if camera and is_whole and camera.source else counter.source}
    site |= {key: each for key, each in own.items() if key != "learn" or not each or has_model}
    unsaid = {"learn", "from_motion"} if has_model else {"learn"} if own.get("learn") else ()
    options = {key: _option(key, each) for key, each in own.items() if key not in unsaid}
    return {
        "count": [each for key, each in options.items() if key not in TRACKING_ONLY],
        "track": list(options.values()),
        "site": [f"{key} = {_toml(each)}" for key, each in site.items()],
    }


def _option(key: str, value: Any) -> list[str]:
    name = "no-" * (value is False) + key.replace("_", "-")
    return [name] if isinstance(value, bool) else [name, _text(value)]


def _toml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, int | float):
        return _text(value).lower()
    return json.dumps(_text(value), ensure_ascii=False)


def _text(value: Any) -> str:
    text = str(value).removesuffix(".0" * isinstance(value, float))
    if isinstance(value, int | float):
        return text
    return without_password(text) if "://" in text else without_secrets(text)
