"""Miss rates of the bundled models beside OpenCV's, and how they bear worse images.

    python benchmarks/accuracy.py DATA [--seeds 3] [--plots FOLDER]

With --seeds N, `pedestrian` is the mean of the bundled model and N − 1 more that are trained here.
"""

import io
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import peers
from common import PRESETS, SETS, Detect, curve, inria, low_detect, miss_rates, parser, table
from PIL import Image

from detector import Detections, Model, load_model, train
from detector.evaluation.figures import draw_curves
from detector.plots.saving import save_figure

OTHERS = {"OpenCV at its best": peers.opencv_at_its_best}


def as_jpeg_40(image: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=40)
    return np.asarray(Image.open(file))


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "As it is": lambda image: image,
    "Grey": lambda image: np.asarray(Image.fromarray(image).convert("L")),
    "JPEG quality 40": as_jpeg_40,
    "Half brightness": lambda image: image // 2,
}


def after(change: Callable[[np.ndarray], np.ndarray], detect: Detect) -> Detect:
    return lambda image: detect(change(image))


def at_quarter_size(model: Model) -> Detect:
    detect = low_detect(model, min_height=48)

    def run(image: np.ndarray) -> Detections:
        found = detect(np.asarray(Image.fromarray(image).reduce(4)))
        return Detections(4 * found.boxes, found.scores)

    return run


def with_range(rates: np.ndarray) -> str:
    spread = f" ({rates.min():.1f} to {rates.max():.1f})" if len(rates) > 1 else ""
    return f"{rates.mean():.1f}{spread}"


def miss_rate_rows(models: list[Model], data: Path) -> Iterator[list[object]]:
    for preset in PRESETS:
        rates = np.array([miss_rates(low_detect(model, preset), data) for model in models])
        yield [f"`pedestrian`, {preset}", *map(with_range, rates.T)]
    for name, detect in {"`dalal-triggs`": low_detect("dalal-triggs"), **OTHERS}.items():
        yield [name, *miss_rates(detect, data)]


def worse_image_rows(models: list[Model], data: Path) -> Iterator[list[object]]:
    cases = {
        name: [after(change, low_detect(model)) for model in models]
        for name, change in CHANGES.items()
    }
    cases["Quarter size, `--min-height 48`"] = [at_quarter_size(model) for model in models]
    for name, detects in cases.items():
        rates = [curve(detect, data, "Penn-Fudan").log_average_miss_rate for detect in detects]
        yield [name, with_range(100 * np.array(rates))]


def threshold_rows(models: list[Model], data: Path) -> Iterator[list[object]]:
    for seed, model in enumerate(models):
        curves = [curve(low_detect(model), data, name) for name in SETS]
        at = model.threshold
        figures = [f"{each.precision_at(at):.2f}, {each.recall_at(at):.2f}" for each in curves]
        yield [seed, f"{at:g}", *figures]


def plot(data: Path, folder: Path) -> None:
    detects = {
        f"pedestrian, {preset}": low_detect("pedestrian", preset) for preset in PRESETS[::-1]
    }
    detects |= {"dalal-triggs": low_detect("dalal-triggs"), **OTHERS}
    for name, short in SETS.items():
        figure = draw_curves({label: curve(each, data, name) for label, each in detects.items()})
        figure.suptitle(name)
        save_figure(figure, folder / f"curves-{short}.png")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=1)
    arguments.add_argument("--plots", type=Path, help="a folder for the curves")
    options = arguments.parse_args()
    data = options.data
    models = [load_model(), *(train(**inria(data), seed=s) for s in range(1, options.seeds))]
    table(["Log-average miss rate, %", *SETS], miss_rate_rows(models, data))
    table(["Penn-Fudan, balanced", "Miss rate, %"], worse_image_rows(models, data))
    head = ["Seed", "Default threshold", *(f"{name}: precision, recall" for name in SETS)]
    table(head, threshold_rows(models, data))
    if options.plots:
        plot(data, options.plots)


if __name__ == "__main__":
    main()
