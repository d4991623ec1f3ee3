"""Make the training set `more-people` from a copy of github.com/brianhuster/human-dataset.

    python datasets/more_people.py DOWNLOAD DATA/more-people

Its photos have all been stretched to a square. Each gets back the shape, wide or tall, in which its
people look most like people. The judge is `dalal-triggs`, which has never seen these photos.
"""

import argparse
import json
import re
from pathlib import Path

import numpy as np
from PIL import Image

from detector import Detector

# The names of COCO and Open Images. The rest are augmented, badly labelled or of unknown origin.
NAME = re.compile(r"(\d{12}|[0-9a-f]{16})_jpg\.rf\.")
WIDE, TALL = (588, 416), (416, 588)
TALL_LEAD = 0.5  # the score by which tall must beat wide: two of three photos are wide

# As in `coco-people`, a box counts only if it probably holds a whole, upright person.
MIN_HEIGHT, EDGE = 60, 2  # px
MIN_HEIGHT_OVER_WIDTH = 1.7
MOST_PEOPLE = 12  # in a photo. In crowds most are hidden, and many have no label

CROP, PERSON = (80, 144), 96  # px: what the judge sees, and the height of the person in it


def read_boxes(photo: Path) -> np.ndarray:
    """Its YOLO labels as x, y, width and height, in shares of the photo."""
    labels = np.loadtxt(photo.parents[1] / "labels" / f"{photo.stem}.txt", ndmin=2)
    centres, sizes = labels[:, 1:3], labels[:, 3:5]
    return np.hstack([centres - sizes / 2, sizes])


def are_upright(boxes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    x, y, width, height = (boxes * np.tile(shape, 2)).T
    to_edge = np.min([x, y, shape[0] - x - width, shape[1] - y - height], axis=0)
    return (height >= MIN_HEIGHT) & (height >= MIN_HEIGHT_OVER_WIDTH * width) & (to_edge > EDGE)


def mean_score(judge: Detector, photo: Image.Image, boxes: np.ndarray) -> float:
    scores = []
    for x, y, width, height in boxes * np.tile(photo.size, 2):
        centre, reach = np.array([x + width / 2, y + height / 2]), np.array(CROP) * height / PERSON
        crop = photo.crop((*(centre - reach / 2), *(centre + reach / 2))).resize(CROP)
        scores.append(judge.detect(np.asarray(crop)).scores.max())
    return float(np.mean(scores))


def restored(judge: Detector, square: Image.Image, boxes: np.ndarray) -> Image.Image:
    """The photo in the shape that suits the people in these boxes."""
    wide, tall = square.resize(WIDE), square.resize(TALL)
    lead = mean_score(judge, tall, boxes) - mean_score(judge, wide, boxes)
    return tall if lead > TALL_LEAD else wide


def prepare(download: Path, out: Path) -> tuple[int, int]:
    """Write `images/` and `labels.json`. Returns the numbers of photos and of upright people."""
    found = sorted(download.glob("*/images/*.jpg"))
    paths = {name[1]: path for path in found if (name := NAME.match(path.name))}  # some come twice
    if not paths:
        raise SystemExit(f"{download}: found no photos of COCO or Open Images in */images")
    (out / "images").mkdir(parents=True, exist_ok=True)
    judge = Detector("dalal-triggs", threshold=-np.inf, min_height=90, max_height=105, threads=1)
    images: list[dict] = []
    labels: list[dict] = []
    for name, path in sorted(paths.items()):
        boxes = read_boxes(path)
        candidates = boxes[are_upright(boxes, TALL)]  # in which most boxes count
        if not len(candidates) or len(boxes) > MOST_PEOPLE:
            continue
        photo = restored(judge, Image.open(path).convert("RGB"), candidates)
        upright = are_upright(boxes, photo.size)
        if not upright.any():
            continue
        number, file = len(images) + 1, f"images/{name}.jpg"
        photo.save(out / file, quality=95)
        images.append(
            {"id": number, "file_name": file, "width": photo.width, "height": photo.height}
        )
        for box, counts in zip((boxes * np.tile(photo.size, 2)).round(1), upright, strict=True):
            ids = {"id": len(labels) + 1, "image_id": number, "category_id": 1}
            labels.append(ids | {"bbox": box.tolist(), "iscrowd": int(not counts)})
    coco = {"images": images, "annotations": labels, "categories": [{"id": 1, "name": "person"}]}
    (out / "labels.json").write_text(json.dumps(coco))
    return len(images), sum(not label["iscrowd"] for label in labels)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("download", type=Path, help="the folder with train, valid and test")
    parser.add_argument("out", type=Path, help="the folder to make")
    options = parser.parse_args()
    photos, people = prepare(options.download, options.out)
    print(f"{photos:,} photos with {people:,} upright people")


if __name__ == "__main__":
    main()
