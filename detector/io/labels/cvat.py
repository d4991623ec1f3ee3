"""CVAT's own XML, "for images" or "for video": one file for a job, a task or a project."""

import re
from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

from detector.base.errors import PedhogError
from detector.base.files.documents import flag, number, read_xml, text_value, whole_number
from detector.io.labels.entries import (
    IGNORE_FLAGS,
    Box,
    Entry,
    Mark,
    ReadContext,
    bounds,
    corners,
    ellipse_bounds,
    point_list,
    stated_size,
    turned,
)
from detector.io.labels.locating import MAX_FRAMES, are_numbered, by_number, frame_files


def read_cvat(path: Path, context: ReadContext) -> list[Entry]:
    root, entries = read_xml(path), []
    for index, image in enumerate(root.findall("image"), 1):
        where = f"{path}, image {index}"
        marks = [
            _mark(shape, shape.get("label"), f"{where}, {shape.tag} {count}")
            for count, shape in enumerate(image, 1)
            if shape.tag != "tag"
        ]
        name = text_value(image.get("name"), "name", where)
        size = stated_size(image.get("width"), image.get("height"), where)
        subset = image.get("subset", "")
        entries.append(Entry(where, name, size, marks, label_file=path, subset=subset))

    # A project numbers the frames of each subset on their own.
    videos: dict[str, dict[int, list[Mark]]] = defaultdict(lambda: defaultdict(list))
    for track in root.findall("track"):
        for shape in track:
            where = f"{path}, track {track.get('id')}, frame {shape.get('frame')}"
            if shape.tag != "attribute" and not flag(shape.get("outside"), "outside", where):
                frame = whole_number(shape.get("frame"), "frame", where)
                mark = _mark(shape, track.get("label"), where)
                videos[track.get("subset", "")][frame].append(mark)
    for subset, marks_by_frame in videos.items():
        entries += _frame_entries(root, path, subset, marks_by_frame, context)
    return entries


def _frame_entries(
    root: Element, path: Path, subset: str, marks: dict[int, list[Mark]], context: ReadContext
) -> list[Entry]:
    places = (["images", subset], ["images"], ["frames"], ["img1"])
    found = (context.locator.below(path.parent, list(filter(None, place))) for place in places)
    folder = context.images or next(filter(None, found), path.parent)
    stated = _stated_frames(root, str(path))
    images = _by_frame(frame_files(folder), sorted({*stated, *marks}))
    sizes = {
        stated_size(size.findtext("width"), size.findtext("height"), str(path))
        for size in root.iter("original_size")
    }
    size = sizes.pop() if len(sizes) == 1 else None
    return [
        Entry(
            str(path),
            f"of frame {frame} in {folder}; export from CVAT with 'Save images'",
            size,
            marks[frame],
            images.get(frame),
            subset=subset,
            frame=frame,
        )
        for frame in sorted({*(stated or images), *marks})
    ]


def _stated_frames(root: Element, where: str) -> range:
    """The frames that were labelled, with or without objects. A project's are not stated."""
    work = next((e for tag in ("job", "task") for e in root.findall(f"meta/{tag}")), Element(""))
    start = whole_number(work.findtext("start_frame") or 0, "start_frame", where)
    count = whole_number(work.findtext("size") or 0, "size", where)
    if count > MAX_FRAMES:
        raise PedhogError(f"{where}: its size is over the limit of {MAX_FRAMES:,} frames")
    match = re.search(r"step=([1-9]\d{0,8})", work.findtext("frame_filter", ""))
    step = int(match[1]) if match else 1
    return range(start, start + count * step, step)


def _by_frame(images: list[Path], frames: list[int]) -> dict[int, Path]:
    if not are_numbered(images, frames[-1] + 1):  # a task of photos has them in this order
        return dict(enumerate(images)) if len(images) > frames[-1] else {}
    numbered = by_number(images)
    # CVAT's frames count from 0, and those that FFmpeg extracts from 1.
    from_one = min(numbered) == 1 and frames[-1] + 1 in numbered
    return {frame - from_one: image for frame, image in numbered.items()}


def _mark(shape: Element, label: str | None, where: str) -> Mark:
    ignored = any(
        flag(attribute.text, name, where)
        for attribute in shape.findall("attribute")
        if (name := attribute.get("name", "").lower()) in IGNORE_FLAGS
    )
    return Mark(where, text_value(label, "label", where), _box(shape, where), ignored)


def _box(shape: Element, where: str) -> Box | None:
    def values(*names: str) -> list[float]:
        return [number(shape.get(name), name, where) for name in names]

    rotation = number(shape.get("rotation", 0), "rotation", where)
    match shape.tag:
        case "box":
            x0, y0, x1, y1 = values("xtl", "ytl", "xbr", "ybr")
            return turned((x0, y0, x1, y1), rotation)
        case "polygon":
            pairs = [pair.split(",") for pair in shape.get("points", "").split(";")]
            return bounds(point_list(pairs, where))
        case "ellipse":
            x, y, radius_x, radius_y = values("cx", "cy", "rx", "ry")
            return ellipse_bounds(x, y, radius_x, radius_y, rotation)
        case "mask":
            return corners(*values("left", "top", "width", "height"))
    return None
