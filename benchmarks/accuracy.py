"""Miss rate and average precision by day, in grey and by night, and at the frame's edge.

    python benchmarks/accuracy.py DATA [--seeds 3 | --models FILE...] [--peers] [--plots FOLDER]

Figures are the mean of the bundled model and N − 1 more that are trained here, or of these files.
Rows marked "linear" leave out the kernel stage.
--peers adds `dalal-triggs` and OpenCV, and needs OpenCV 4.
"""

import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import peers
from common import (
    MIN_HEIGHT,
    PRESETS,
    SETS,
    Detect,
    curve,
    low_detect,
    parser,
    recipe,
    table,
    validation_set,
)

from detector import Detector, Model, load_model, train
from detector.base.boxes import ious, sizes, with_aspect
from detector.detection.model import without_kernel
from detector.pictures.panels import save_figure
from detector.training.evaluation.figures import draw_curves

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
EDGES = {"30% of the width cut off": (2, 0.3), "25% of the height cut off below": (3, 0.25)}


def grey(image: np.ndarray) -> np.ndarray:
    return (image @ LUMA).round().astype(np.uint8)


def night(image: np.ndarray) -> np.ndarray:
    noise = np.random.default_rng(zlib.crc32(image)).normal(0, 4, image.shape[:2])
    return (0.35 * (image @ LUMA) + noise).round().clip(0, 255).astype(np.uint8)


def after(change: Callable[[np.ndarray], np.ndarray], detect: Detect) -> Detect:
    return lambda image: detect(change(image))


def row(name: str, detects: list[Detect], data: Path) -> list[object]:
    curves = [[curve(detect, data, each) for each in SETS] for detect in detects]
    misses = 100 * np.array([[each.log_average_miss_rate for each in model] for model in curves])
    precision = 100 * np.mean([each.average_precision for model in curves for each in model])
    means = misses.mean(axis=1)
    spread = f" ({means.min():.1f} to {means.max():.1f})" if len(means) > 1 else ""
    return [name, *misses.mean(axis=0), f"{means.mean():.1f}{spread}", precision]


def rows(models: list[Model], others: dict[str, Detect], data: Path) -> Iterator[list[object]]:
    kinds = {"": models}
    if any(model.stages[-1].kernel for model in models):
        kinds[", linear"] = list(map(without_kernel, models))
    for kind, chosen in kinds.items():
        for preset in PRESETS:
            yield row(preset + kind, [low_detect(model, preset) for model in chosen], data)
        for change in (grey, night):
            detects = [after(change, low_detect(model)) for model in chosen]
            yield row(f"balanced, {change.__name__}{kind}", detects, data)
    for name, detect in others.items():
        yield row(name, [detect], data)


def threshold_row(model: Model, data: Path) -> list[object]:
    curves, at = [curve(low_detect(model), data, name) for name in SETS], model.threshold
    return [f"{at:g}", *(f"{c.precision_at(at):.2f}, {c.recall_at(at):.2f}" for c in curves)]


def found_at_edge(model: Model, data: Path, edge: int, share: float) -> float:
    """Each person of Penn-Fudan in turn, in a photo that ends inside them."""
    finder, hits = Detector(model, min_height=MIN_HEIGHT, threads=1), []
    for labels, image in zip(*validation_set(data, "Penn-Fudan"), strict=True):
        for box in with_aspect(labels.boxes, 0.41):
            box[edge] -= share * sizes(box)[edge - 2]
            cut = image[:, : int(box[2])] if edge == 2 else image[: int(box[3])]
            hits.append(ious(finder.detect(cut).boxes, box[None]).max(initial=0) >= 0.5)
    return 100 * float(np.mean(hits))


def plot(others: dict[str, Detect], data: Path, folder: Path) -> None:
    detects = {f"pedestrian, {each}": low_detect("pedestrian", each) for each in PRESETS[::-1]}
    for name in SETS:
        curves = {label: curve(each, data, name) for label, each in (detects | others).items()}
        figure = draw_curves(curves)
        figure.suptitle(name)
        save_figure(figure, folder / f"curves-{name.lower()}.png")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=1)
    arguments.add_argument("--models", nargs="+", default=["pedestrian"])
    arguments.add_argument("--peers", action="store_true")
    arguments.add_argument("--plots", type=Path, help="a folder for the curves")
    options = arguments.parse_args()
    data, models = options.data, list(map(load_model, options.models))
    models += [train(**recipe(data), seed=seed) for seed in range(1, options.seeds)]
    others = {
        "dalal-triggs": low_detect("dalal-triggs"),
        "OpenCV at its best": peers.opencv_at_its_best,
    }
    others = others if options.peers else {}
    table(["Miss rate, %", *SETS, "Mean", "Average precision"], rows(models, others, data))
    head = ["Default threshold", *(f"{name}: precision, recall" for name in SETS)]
    table(head, [threshold_row(models[0], data)])
    edges = ([name, found_at_edge(models[0], data, *cut)] for name, cut in EDGES.items())
    table(["Penn-Fudan's people with", "Found, %"], edges)
    if options.plots:
        plot(others, data, options.plots)


if __name__ == "__main__":
    main()
