"""Labels in XML: Pascal VOC, imglab and CVAT."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from detector.base.errors import PedhogError
from detector.base.files.documents import flag, number, read_xml, text_value, whole_number
from detector.io.labels import outlines
from detector.io.labels.labelled import IGNORE_FLAGS, Entry, Mark, ReadContext, stated_size
from detector.io.labels.locating import MAX_FRAMES, frame_images, image_names


def read_voc(path: Path, context: ReadContext) -> list[Entry]:
    """Pascal VOC: a file for each image."""
    root, where = read_xml(path), str(path)
    if root.tag != "annotation":
        raise PedhogError(f"{path}: not a VOC, CVAT or imglab file: it starts with <{root.tag}>")
    stated = [name for tag in ("filename", "path") if (name := root.findtext(tag, "").strip())]
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"), where)
    shapes = enumerate(root.findall("object"), 1)
    marks = [_voc_mark(shape, f"{where}, object {index}") for index, shape in shapes]
    name, spellings = stated[0] if stated else path.stem, image_names(path, *stated)
    return [Entry(where, name, size, marks, label_file=path, spellings=spellings)]


def _voc_mark(element: Element, where: str) -> Mark:
    label = text_value(element.findtext("name"), "name", where)
    box = outlines.from_inclusive(
        *(number(element.findtext(f"bndbox/{e}"), e, where) for e in outlines.EDGES)
    )
    rotation = element.findtext("attributes/attribute[name='rotation']/value")  # CVAT's
    box = outlines.turned(box, number(rotation or 0, "rotation", where))
    return Mark(where, label, box, flag(element.findtext("difficult"), "difficult", where))


def read_imglab(path: Path, context: ReadContext) -> list[Entry]:
    """dlib's format: one file for all images."""
    entries = []
    for index, image in enumerate(read_xml(path).findall("images/image"), 1):
        where = f"{path}, image {index}"
        name = text_value(image.get("file"), "file", where)
        size = stated_size(image.get("width"), image.get("height"), where)
        boxes = enumerate(image.findall("box"), 1)
        marks = [_imglab_mark(box, f"{where}, box {count}") for count, box in boxes]
        entries.append(Entry(where, name, size, marks, label_file=path))
    return entries


def _imglab_mark(box: Element, where: str) -> Mark:
    values = [number(box.get(key), key, where) for key in ("left", "top", "width", "height")]
    ignored = any(flag(box.get(key), key, where) for key in ("ignore", "difficult"))
    label = box.findtext("label", "").strip() or (None if ignored else "object")
    return Mark(where, label, outlines.corners(*values), ignored)


def read_cvat(path: Path, context: ReadContext) -> list[Entry]:
    """The export "for images" or "for video": one file for a job, a task or a project."""
    root, entries = read_xml(path), []
    for index, image in enumerate(root.findall("image"), 1):
        where = f"{path}, image {index}"
        marks = [
            _cvat_mark(shape, shape.get("label"), f"{where}, {shape.tag} {count}")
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
                mark = _cvat_mark(shape, track.get("label"), where)
                videos[track.get("subset", "")][frame].append(mark)
    for subset, marks_by_frame in videos.items():
        entries += _frame_entries(root, path, subset, marks_by_frame, context)
    return entries


def _frame_entries(
    root: Element, path: Path, subset: str, marks: dict[int, list[Mark]], context: ReadContext
) -> Iterator[Entry]:
    places = (["images", subset], ["images"], ["frames"], ["img1"])
    found = (context.locator.below(path.parent, list(filter(None, place))) for place in places)
    folder = context.images or next(filter(None, found), path.parent)
    stated = _stated_frames(root, str(path))
    last = max([*stated[-1:], *marks])
    images = frame_images(folder, last + 1, may_be_photos=True)
    if images and min(images) == 1 and last + 1 in images:  # FFmpeg counts from 1, and CVAT from 0
        images = {frame - 1: image for frame, image in images.items()}
    sizes = {
        stated_size(size.findtext("width"), size.findtext("height"), str(path))
        for size in root.iter("original_size")
    }
    size = sizes.pop() if len(sizes) == 1 else None
    for frame in sorted({*(stated or images), *marks}):
        name = f"of frame {frame} in {folder}; export from CVAT with 'Save images'"
        image = images.get(frame)
        yield Entry(str(path), name, size, marks[frame], image, subset=subset, frame=frame)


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


def _cvat_mark(shape: Element, label: str | None, where: str) -> Mark:
    ignored = any(
        flag(attribute.text, name, where)
        for attribute in shape.findall("attribute")
        if (name := attribute.get("name", "").lower()) in IGNORE_FLAGS
    )
    return Mark(where, text_value(label, "label", where), _cvat_box(shape, where), ignored)


def _cvat_box(shape: Element, where: str) -> outlines.Box | None:
    def values(*names: str) -> list[float]:
        return [number(shape.get(name), name, where) for name in names]

    rotation = number(shape.get("rotation", 0), "rotation", where)
    match shape.tag:
        case "box":
            x0, y0, x1, y1 = values("xtl", "ytl", "xbr", "ybr")
            return outlines.turned((x0, y0, x1, y1), rotation)
        case "polygon":
            pairs = [pair.split(",") for pair in shape.get("points", "").split(";")]
            return outlines.bounds(outlines.point_list(pairs, where))
        case "ellipse":
            x, y, radius_x, radius_y = values("cx", "cy", "rx", "ry")
            return outlines.ellipse_bounds(x, y, radius_x, radius_y, rotation)
        case "mask":
            return outlines.corners(*values("left", "top", "width", "height"))
    return None
