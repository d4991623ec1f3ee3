"""The scores that windows need to go on, from how many of the training positives reach them."""

import numpy as np

from detector.base.defaults import PresetName
from detector.detection.scanning.presets import usual_gates

# The share of the positives that pass the first stage's gate, and that of the kernel stage. They
# include moved, reshaped and cut copies, and a scan has several tries, so more objects than these.
_PASSED = {
    PresetName.fast: (0.795, 0.946),
    PresetName.balanced: (0.84, 0.96),
    PresetName.accurate: (0.9, 0.954),
}
_LEEWAY = 0.3  # around the usual gate: a few bad labels must not make every scan slow
_MANY = 1000  # objects; an SVM learns fewer by heart, so their scores promise too much


def gates_for(scores: np.ndarray, objects: int, *, is_last: bool) -> dict[str, float]:
    """A stage's gate in each preset, from its `scores` for the windows of so many objects."""
    gates = {}
    for preset, shares in _PASSED.items():
        usual = usual_gates(preset)[is_last]
        highest = usual + _LEEWAY if objects >= _MANY else usual
        gate = np.clip(np.quantile(scores, 1 - shares[is_last]), usual - _LEEWAY, highest)
        gates[preset.value] = round(float(gate), 2)
    return gates
