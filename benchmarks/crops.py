"""What `train` makes of crops with a margin, of tight ones and of close-ups, with no options.

    python benchmarks/crops.py DATA [--seeds 0 1 2] [--only NAME...]

The crops are every fourth of INRIA's. The close-ups are COCO's people from 110 px tall, cut out
with up to 6% of their height to spare. They have the first 200 of INRIA's negative photos, but for
`small-negatives` and `all-64x128`, which have two crops from each of the first 900, as large as
their positives.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import curve, low_detect, parser, table

from detector import train


def cut_crops(data: Path, scratch: Path) -> None:
    for path in sorted((data / "inria/neg").iterdir())[:200]:
        shutil.copy(path, scratch / "neg")
    for path in sorted((data / "inria/pos").iterdir())[::4]:
        shutil.copy(path, scratch / "margin")
        tight = np.asarray(cv2.imread(str(path)))[32:128, 28:68]
        cv2.imwrite(f"{scratch}/tight/{path.stem}.png", tight)
        cv2.imwrite(f"{scratch}/stretched/{path.stem}.png", cv2.resize(tight, (64, 128)))


def cut_negatives(data: Path, folder: Path, size: tuple[int, int]) -> Path:
    rng = np.random.default_rng(0)
    for number, path in enumerate(2 * sorted((data / "inria/neg").iterdir())[:900]):
        photo = np.asarray(cv2.imread(str(path)))
        height = rng.integers(96, min(len(photo), 240))
        width = height * size[0] // size[1]
        y, x = rng.integers(np.subtract(photo.shape[:2], (height, width)))
        crop = cv2.resize(photo[y : y + height, x : x + width], size, None, 0, 0, cv2.INTER_AREA)
        cv2.imwrite(f"{folder}/{path.stem}-{number}.png", crop)
    return folder


def cut_close_ups(data: Path, folder: Path) -> Path:
    coco = json.loads((data / "coco-people/labels.json").read_bytes())
    names = {image["id"]: image["file_name"] for image in coco["images"]}
    rng, images, labels = np.random.default_rng(0), [], []
    for label in coco["annotations"]:
        x, y, width, height = label["bbox"]
        if label["iscrowd"] or height < 110 or width > height / 2:
            continue
        photo = np.asarray(cv2.imread(str(data / "coco-people" / names[label["image_id"]])))
        spare = rng.uniform(0, 0.06, 4) * height * [-1, -1, 1, 1]
        x0, y0, x1, y1 = (spare + np.array([x, y, x + width, y + height])).clip(0).astype(int)
        number = len(labels) + 1
        cv2.imwrite(f"{folder}/{number:04}.jpg", photo[y0:y1, x0:x1])
        images.append({"id": number, "file_name": f"{number:04}.jpg"})
        box = [float(x - x0), float(y - y0), width, height]
        labels.append({"image_id": number, "category_id": 1, "bbox": box})
    kinds = [{"id": 1, "name": "person"}]
    document = {"images": images, "annotations": labels, "categories": kinds}
    (folder / "labels.json").write_text(json.dumps(document))
    return folder / "labels.json"


def row(data: Path, name: str, seed: int, options: dict[str, Any]) -> list[object]:
    model = train(seed=seed, **options)
    found, at = curve(low_detect(model, min_height=96), data, "Penn-Fudan"), model.threshold
    rates = found.log_average_miss_rate, found.average_precision
    shares = *rates, found.precision_at(at), found.recall_at(at)
    return [name, seed, *(100 * share for share in shares)]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments.add_argument("--only", nargs="+")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in ("neg", "margin", "tight", "stretched", "close", "small", "64x128"):
            (scratch / name).mkdir()
        cut_crops(options.data, scratch)
        sets: dict[str, dict[str, Any]] = {
            "margin": {"pos": scratch / "margin", "object_fill": 0.6, "object_aspect": 0.41},
            "margin-estimated": {"pos": scratch / "margin"},
            "tight": {"pos": scratch / "tight"},
            "stretched": {"pos": scratch / "stretched"},
            "close-ups": {"data": cut_close_ups(options.data, scratch / "close")},
            "small-negatives": {
                "pos": scratch / "tight",
                "neg": cut_negatives(options.data, scratch / "small", (40, 96)),
            },
            "all-64x128": {
                "pos": scratch / "stretched",
                "neg": cut_negatives(options.data, scratch / "64x128", (64, 128)),
            },
        }
        rows = (
            row(options.data, name, seed, {"neg": scratch / "neg"} | sets[name])
            for name in options.only or sets
            for seed in options.seeds
        )
        table(["Data", "Seed", "Penn-Fudan miss rate", "AP", "Precision", "Recall"], rows)


if __name__ == "__main__":
    main()
