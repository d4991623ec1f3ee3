"""`pedhog info`"""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from detector.base import defaults
from detector.cli import options

if TYPE_CHECKING:
    from detector.detection.model import Stage

EXAMPLE = "pedhog info dalal-triggs --json"


def info(model: options.ModelArgument = defaults.MODEL, as_json: options.Json = False) -> None:
    """Print a model's geometry, and how it was trained."""
    from detector.detection.model import load_model

    loaded = load_model(model)
    facts = {
        "label": loaded.label,
        "threshold": loaded.threshold,
        "object_height": loaded.object_height,
        "object_aspect": loaded.object_aspect,
        "stages": [_stage_facts(stage) for stage in loaded.stages],
        **({"geometry": loaded.geometry.facts()} if loaded.geometry else {}),
        "training": {key: value for key, value in loaded.training.items() if key != "fingerprints"},
    }
    if as_json:
        print(json.dumps(facts))
        return
    rows = list(_rows(facts))
    column = max(len(name) for name, _ in rows) + 2
    print("\n".join(f"{name:<{column}}{text}".rstrip() for name, text in rows))


def _stage_facts(stage: "Stage") -> dict[str, Any]:
    window = stage.window
    facts: dict[str, Any] = {
        "features": list(window.extractor.names),
        "window": {"width": window.width, "height": window.height},
        "object": {"width": window.object_width, "height": window.object_height},
        "cell": window.extractor.cell,
        "grid": dict(zip(("rows", "columns", "channels"), window.shape, strict=True)),
        "weights": window.length,
        "bias": stage.bias,
        "box_correction": stage.box_weights is not None,
    }
    if stage.gates:
        facts["gates"] = stage.gates
    if stage.kernel:
        facts["kernel_stage"] = stage.kernel.facts()
    return facts


def _rows(facts: dict[Any, Any], indent: str = "") -> Iterator[tuple[str, str]]:
    """A name and a text for each line. What is not short and flat continues below, indented."""
    for key, value in facts.items():
        name, text = indent + str(key).replace("_", " "), _one_line(value)
        yield name, text or ""
        if text is None:
            inner = value if isinstance(value, dict) else dict(enumerate(value, 1))
            yield from _rows(inner, indent + "  ")


def _one_line(value: Any) -> str | None:
    if isinstance(value, dict | list):
        items = list(value.values()) if isinstance(value, dict) else value
        if any(isinstance(item, dict | list) for item in items):
            return None
        if isinstance(value, list):
            return ", ".join(map(_scalar, value)) or "none"
        text = ", ".join(f"{key.replace('_', ' ')} {_scalar(item)}" for key, item in value.items())
        return (text or "none") if len(text) <= 50 else None
    return _scalar(value)


def _scalar(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    return f"{value:.6g}" if isinstance(value, float) else str(value)
