"""A small labelled set to try training on: drawn warning signs on cuts of real photos."""

import io
import json
from collections.abc import Iterator
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter
from skimage import data

WIDTH, HEIGHT = 320, 240
# These are inside scikit-image's wheel, where its other samples would be downloaded.
# The splits share none, so that validation is on backgrounds that training has not seen.
_SPLITS = {
    "train": (50, ("astronaut", "brick", "coffee", "grass", "rocket")),
    "val": (15, ("camera", "cat", "gravel")),
}
_CANVAS = 256  # pixels: a sign is drawn this large and then reduced, which smooths its edges
_CROPS = 60  # of signs, and there are as many photos without one
_RED, _BLUE, _YELLOW, _WHITE, _BLACK = "#c81e23", "#1450aa", "#f5cd32", "#f0f0eb", "#191919"


def sign_files() -> Iterator[tuple[str, bytes]]:
    """The name and content of each file: splits with COCO labels, then crops and negatives."""
    rng = np.random.default_rng(0)
    for split, (count, photos) in _SPLITS.items():
        images: list[dict[str, object]] = []
        labels: list[dict[str, object]] = []
        for number in range(1, count + 1):
            picture, boxes = _scene(photos[number % len(photos)], rng)
            name = f"{split}/{number:02}.jpg"
            yield name, _jpeg(picture)
            images.append({"id": number, "file_name": name, "width": WIDTH, "height": HEIGHT})
            for box in boxes:
                ids = {"id": len(labels) + 1, "image_id": number, "category_id": 1}
                labels.append(ids | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0})
        categories = [{"id": 1, "name": "sign"}]
        document = {"images": images, "annotations": labels, "categories": categories}
        yield f"{split}.json", json.dumps(document).encode()
    for number, photo in enumerate(rng.choice(_SPLITS["train"][1], _CROPS), 1):
        yield f"pos/{number:02}.jpg", _jpeg(_crop(photo, rng))
        yield f"neg/{number:02}.jpg", _jpeg(_scene(photo, rng, is_negative=True)[0])


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(encoded := io.BytesIO(), "JPEG", quality=85)
    return encoded.getvalue()


def _crop(photo: str, rng: np.random.Generator) -> Image.Image:
    """A triangular sign, with a third of its height around it."""
    picture, sign = _background(photo, rng), _sign(3, rng)
    margin = sign.height // 3
    picture.paste(sign, (margin, margin), sign)
    return picture.crop((0, 0, sign.width + 2 * margin, sign.height + 2 * margin))


def _scene(
    photo: str, rng: np.random.Generator, *, is_negative: bool = False
) -> tuple[Image.Image, list[list[int]]]:
    """One or two triangular signs among round and square ones, and their x, y, width, height."""
    picture, boxes = _background(photo, rng), []
    triangles = 0 if is_negative else rng.integers(1, 3)
    shapes = [3] * triangles + rng.choice([4, 48], 2).tolist()
    # Each sign has a quarter of the picture, so that none hides another.
    for sides, quarter in zip(shapes, rng.permutation(4), strict=False):
        sign = _sign(sides, rng)
        room = np.array([WIDTH, HEIGHT]) // 2
        x, y = (room * divmod(quarter, 2) + rng.integers(room - sign.size)).tolist()
        picture.paste(sign, (x, y), sign)
        if sides == 3:
            boxes.append([x, y, *sign.size])
    return picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.9))), boxes


def _background(name: str, rng: np.random.Generator) -> Image.Image:
    photo, size = _photo(name), np.array([WIDTH, HEIGHT])
    cut = size * (photo.size / size).min() * rng.uniform(0.5, 1)
    corner = rng.random(2) * (photo.size - cut)
    return photo.resize((WIDTH, HEIGHT), box=tuple(np.r_[corner, corner + cut].tolist()))


@cache
def _photo(name: str) -> Image.Image:
    return Image.fromarray(getattr(data, name)()).convert("RGB")


def _sign(sides: int, rng: np.random.Generator) -> Image.Image:
    sign, middle = Image.new("RGBA", (_CANVAS, _CANVAS)), _CANVAS // 2
    pen = ImageDraw.Draw(sign)
    rim = _RED if sides == 3 or rng.random() < 0.6 else _BLUE
    face = _WHITE if rng.random() < 0.7 else _YELLOW
    pen.regular_polygon((middle, middle, 120), sides, fill=rim)
    pen.regular_polygon((middle, middle, 80 if sides == 3 else 94), sides, fill=face)
    symbol = middle + rng.uniform(-22, 22, (4, 2))
    pen.line(symbol.ravel().tolist(), _BLACK, width=10, joint="curve")
    sign = sign.rotate(rng.uniform(-8, 8), Image.Resampling.BILINEAR)
    sign = ImageEnhance.Brightness(sign.crop(sign.getbbox())).enhance(rng.uniform(0.5, 1.1))
    height = rng.uniform(36, 90)
    width = height * sign.width / sign.height * rng.uniform(0.85, 1)  # seen a little from the side
    return sign.resize((round(width), round(height)), Image.Resampling.LANCZOS)
