"""Write the shapes that were drawn on the page into the site file, and keep all else as typed."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import pydantic
import tomlkit
from pydantic import Field
from tomlkit.items import Table

from detector.counting.shapes import Size
from detector.errors import OptionError
from detector.files.atomic import atomic_path
from detector.files.documents import read_text
from detector.site import Camera, Site, read_site

_MOST = 50
_Name = Annotated[str, Field(max_length=100)]
# Nothing but numbers, so that the page cannot ask for a ${VARIABLE}.
_Points = Annotated[str, Field(pattern=r"^[-+0-9eE.,%\s]*$", max_length=2000)]


class Drawing(pydantic.BaseModel, extra="forbid", strict=True):
    """All that the page may change of a camera."""

    lines: dict[_Name, _Points] = Field(max_length=_MOST)
    zones: dict[_Name, _Points] = Field(max_length=_MOST)
    ignore: list[_Points] = Field(max_length=_MOST)


def drawing_of(camera: Camera, size: Size) -> list[dict[str, Any]]:
    """Each shape as it was typed, and in the pixels of such a frame."""
    placed = camera.shapes.at(size)
    kinds = {
        "lines": zip(placed.lines, camera.lines.values(), strict=True),
        "zones": zip(placed.zones, camera.zones.values(), strict=True),
        "ignore": zip(placed.ignored, camera.ignore, strict=True),
    }
    return [
        {"kind": kind, "name": shape.name, "points": shape.points, "text": text}
        for kind, shapes in kinds.items()
        for shape, text in shapes
    ]


def save_drawing(path: Path, site: Site, name: str, drawing: Drawing, size: Size | None) -> Site:
    """Returns the site with that camera's new shapes. Its frames have that `size`, if any came."""
    _check_occupancy(site, name, drawing)
    camera, text = site.cameras[name], read_text(path)
    on_disk = read_site(path, text).cameras.get(name)
    if on_disk is None or on_disk.shapes != camera.shapes:
        raise OptionError(f"{path}: this camera was changed in the file; restart pedhog first")
    for key, shapes in drawing:
        for keys, value in _changes(key, getattr(camera, key), shapes):
            text = _edited(text, ["cameras", name, *keys], value)
    saved = read_site(path, text).cameras[name]
    drawn = camera.model_copy(update={key: getattr(saved, key) for key, _ in drawing})
    if size:
        drawn.shapes.check_within((name, size))
    with atomic_path(path) as scratch:
        shutil.copymode(path, scratch)  # it may hold passwords
        scratch.write_text(text, "utf-8", newline="\r\n" if b"\r\n" in path.read_bytes() else "\n")
    return site.model_copy(update={"cameras": site.cameras | {name: drawn}})


def _check_occupancy(site: Site, camera: str, drawing: Drawing) -> None:
    for line in site.cameras[camera].lines.keys() - drawing.lines.keys():
        for name, area in site.occupancy.items():
            if f"{camera}.{line}" in area.lines:
                raise OptionError(f"the occupancy {name!r} needs the line {line!r}, by that name")


def _changes(key: str, old: Any, new: Any) -> Iterator[tuple[list[str], Any]]:
    """Named shapes change one by one, which keeps their comments. None removes a key."""
    if isinstance(new, list) or not (old and new):
        if old != new:
            yield [key], new or None
        return
    for name in new | old:
        if old.get(name) != new.get(name):
            yield [key, name], new.get(name)


def _edited(text: str, keys: list[str], value: Any) -> str:
    """One change to a document, since tomlkit loses track of dotted keys after a second."""
    document = tomlkit.parse(text)
    table: Any = document
    for depth, wanted in enumerate(keys):
        is_name = depth % 2  # our own keys may be in any letter case
        key = wanted if is_name else next((k for k in table if k.lower() == wanted), wanted)
        table = table[key] if depth < len(keys) - 1 else table
    if value is None:
        del table[key]
        return tomlkit.dumps(document)
    if isinstance(value, dict):
        shapes, value = value, tomlkit.inline_table()
        value.update(shapes)
    # The comments at a table's end may speak of the next one, so a new key goes before them.
    body, ending = table.value.body if isinstance(table, Table) else [], []
    while body and body[-1][0] is None:
        ending.append(body.pop())
    table[key] = value
    body.extend(reversed(ending))
    return tomlkit.dumps(document)
