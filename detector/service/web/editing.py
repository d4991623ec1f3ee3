"""Make the page's changes of shapes in the site file as it is now, and keep all else as typed."""

import codecs
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field

from detector.base.errors import OptionError, PedhogError, cause
from detector.base.files.atomic import rewrite
from detector.base.shapes import Size
from detector.counting.site import Camera, Site, read_site
from detector.service.web.toml_text import Keys, TomlText

_MOST = 50  # the page saves so many shapes of each kind
_KINDS = "lines", "zones", "ignore"
_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class _Change(pydantic.BaseModel, extra="forbid", strict=True):
    kind: Literal["lines", "zones", "ignore"]
    seen: int | None = None
    """The shape's checksum when the page took it up. A new one has none."""
    name: Annotated[str, Field(max_length=100, pattern=r"^[^\x00-\x1f\x7f]*$")] | None = None
    """None removes the shape."""
    points: Annotated[str, Field(pattern=r"^[-+0-9eE.,% ]*$", max_length=2000)] | None = None
    """If it has moved. Nothing but numbers, so that the page cannot ask for a ${VARIABLE}."""


class Drawing(pydantic.BaseModel, extra="forbid", strict=True):
    """What somebody has changed of a camera on the page."""

    changes: list[_Change] = Field(max_length=2 * _MOST * len(_KINDS))


def drawing_of(camera: Camera, size: Size) -> list[dict[str, Any]]:
    """Each shape in the pixels of such a frame."""
    placed = camera.shapes.at(size)
    return [
        {"kind": kind, "name": shape.name, "points": shape.points, "seen": seen}
        for kind, shapes in zip(_KINDS, (placed.lines, placed.zones, placed.ignored), strict=True)
        for shape, seen in zip(shapes, _checksums(camera, kind).values(), strict=True)
    ]


def save_drawing(path: Path, site: Site, name: str, drawing: Drawing, size: Size | None) -> Site:
    """Returns the site with that camera's new shapes. Its frames have that `size`, if any came."""
    typed = _read(path)
    encoding = _ENCODINGS.get(typed[:2], "utf-8")
    text = TomlText(typed.decode(encoding, "surrogateescape"))
    on_disk = read_site(path, text.text.removeprefix("\ufeff"))
    if name not in on_disk.cameras:
        raise OptionError(f"{path}: this camera is no longer in the file; restart pedhog")
    _check_occupancy(on_disk, name, drawing)
    renamed = _change_shapes(text, on_disk.cameras[name], drawing)
    for area_name, area in on_disk.occupancy.items():
        for place, line in enumerate(area.lines):
            if line in renamed:
                text.replace(("occupancy", area_name, "lines", place), renamed[line])
    occupancy = {
        key: area.model_copy(update={"lines": [renamed.get(line, line) for line in area.lines]})
        for key, area in site.occupancy.items()
    }

    saved = read_site(path, text.text.removeprefix("\ufeff")).cameras[name]
    drawn = site.cameras[name].model_copy(update={kind: getattr(saved, kind) for kind in _KINDS})
    if size:
        drawn.shapes.check_within((name, size))
    cameras = site.cameras | {name: drawn}
    lines = {f"{key}.{line}" for key, camera in cameras.items() for line in camera.lines}
    if _read(path) != typed or any(set(area.lines) - lines for area in occupancy.values()):
        raise OptionError(f"{path}: it was changed by hand; restart pedhog, and save again")
    rewrite(path, text.text.encode(encoding, "surrogateescape"))
    return site.model_copy(update={"cameras": cameras, "occupancy": occupancy})


def _check_occupancy(site: Site, camera: str, drawing: Drawing) -> None:
    changes = [each for each in drawing.changes if each.kind == "lines"]
    for line, change in _matched(site.cameras[camera], "lines", changes).items():
        is_gone = change.name is None and all(each.name != line for each in changes)
        for name, area in site.occupancy.items():
            if is_gone and f"{camera}.{line}" in area.lines:
                advice = "give a line that name, or take it out of the occupancy in the site file"
                raise OptionError(f"the occupancy {name!r} needs the line {line!r}; {advice}")


def _change_shapes(text: TomlText, camera: Camera, drawing: Drawing) -> dict[str, str]:
    """Returns the new name of each line that was renamed, both as CAMERA.LINE."""
    renamed = {}
    for kind in _KINDS:
        keys: Keys = "cameras", str(camera.name), kind
        changes = [each for each in drawing.changes if each.kind == kind]
        old = _matched(camera, kind, changes)
        for key, change in old.items():
            if change.points is not None:
                text.replace((*keys, key), change.points)
        for key in sorted(old, reverse=True):  # so that places in a list still hold
            if old[key].name is None:
                text.remove((*keys, key))
        names = {k: c.name for k, c in old.items() if kind != "ignore" and c.name not in (None, k)}
        for key in names:  # by way of a name that no shape has, since two may swap theirs
            text.rename((*keys, key), f"\n{key}")
        for key, name in names.items():
            text.rename((*keys, f"\n{key}"), str(name))
            if kind == "lines":
                renamed[f"{camera.name}.{key}"] = f"{camera.name}.{name}"
        for change in (each for each in changes if each.seen is None):
            if kind == "ignore":
                text.append(keys, change.points or "")
            else:
                text.add((*keys, change.name or ""), change.points or "")
    return renamed


def _matched(camera: Camera, kind: str, changes: list[_Change]) -> dict[str | int, _Change]:
    """The change of each old shape. It refuses to overwrite one that the page has not seen."""
    untouched, matched = _checksums(camera, kind), {}
    for change in (each for each in changes if each.seen is not None):
        key = next((key for key, seen in untouched.items() if seen == change.seen), None)
        if key is None:
            raise OptionError(
                "a shape that you edited was changed elsewhere meanwhile. Cancel, and edit it "
                "again. If it was changed in the site file, restart pedhog first."
            )
        matched[key] = change
        del untouched[key]
    names = [*untouched, *(each.name for each in changes if each.name is not None)]
    if len(names) > max(_MOST, len(getattr(camera, kind))):
        raise OptionError(f"the page saves at most {_MOST} shapes of a kind")
    if kind != "ignore" and (taken := [name for name in names if names.count(name) > 1]):
        raise OptionError(f"the name {taken[0]!r} was given elsewhere meanwhile; choose another")
    return matched


def _checksums(camera: Camera, kind: str) -> dict[str | int, int]:
    """By each shape's name, or its place in the list."""
    if kind == "ignore":
        return {place: zlib.crc32(text.encode()) for place, text in enumerate(camera.ignore)}
    shapes = getattr(camera, kind).items()
    return {name: zlib.crc32(f"{name}={text}".encode()) for name, text in shapes}


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise PedhogError(f"{path}: cannot read: {cause(error)}") from error
