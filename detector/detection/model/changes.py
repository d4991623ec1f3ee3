"""A model without its kernel stage, and a model with other linear weights."""

from collections.abc import Sequence
from dataclasses import replace

from detector.detection.model.model import Model
from detector.detection.model.stage import Stage


def without_kernel(model: Model) -> Model:
    """The linear stages alone. A model that has no kernel stage is returned as it is."""
    *earlier, last = model.stages
    if last.kernel is None:
        return model
    return replace(model, stages=(*earlier, replace(last, kernel=None, gates=None)))


def retuned(before: Sequence[Stage], after: Sequence[Stage]) -> tuple[Stage, ...]:
    """The stages `after` fine-tuning, with the kernel stage and the gates that they had `before`.

    The kernel stage reads features and adds to the score, so it holds for any weights. A gate is
    lowered by as much as the mean positive's score has fallen, so that it passes as many.
    """
    return tuple(
        replace(new, kernel=old.kernel, gates=_following(old, new))
        for old, new in zip(before, after, strict=True)
    )


def _following(old: Stage, new: Stage) -> dict[str, float] | None:
    if old.gates is None or old.mean_features is None:
        return old.gates
    fall = float(((old.weights - new.weights) * old.mean_features).sum()) + old.bias - new.bias
    return {preset: round(gate - max(fall, 0), 3) for preset, gate in old.gates.items()}
