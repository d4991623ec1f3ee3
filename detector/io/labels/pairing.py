"""Give each entry its image file, and never another file that merely has the same name.

A set moves as a whole. So the images that one label file puts in one folder are all taken from
one folder here, and a folder's name is dropped only where it tells no two images apart.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from detector.io.labels import locating
from detector.io.labels.labelled import Entry, ReadContext
from detector.io.labels.locating import IMAGE_FOLDERS, LABEL_FOLDER, Locator
from detector.io.labels.splits import split_kind, split_word

Parts = tuple[str, ...]


class _Origin(NamedTuple):
    """Where names were written, which tells where their images may be."""

    home: Path
    subfolders: tuple[str, ...]


def find_entry_images(entries: list[Entry], context: ReadContext) -> None:
    """Set the path of each entry whose image is there."""
    for turn in range(max((len(entry.spellings) or 1 for entry in entries), default=0)):
        taken = {entry.path for entry in entries} if turn else set()
        wanted: dict[_Origin, list[tuple[Entry, Parts]]] = defaultdict(list)
        for entry in entries:
            names, file = entry.spellings or (entry.name,), entry.label_file
            parts = locating.path_parts(names[turn]) if turn < len(names) and not entry.path else ()
            if file and parts:
                # A label file's name may tell its images' folder, as in instances_default.
                told = file.stem.removeprefix("instances_"), split_word(file.stem)
                hints = () if entry.spellings else told
                origin = _Origin(file.parent, tuple(filter(None, (entry.subset, *hints))))
                wanted[origin].append((entry, parts))
        for origin, named in wanted.items():
            paths = _locate({parts for _, parts in named}, origin, context, widely=not turn)
            for entry, parts in named:
                entry.path = None if paths.get(parts) in taken else paths.get(parts)


def _locate(
    names: set[Parts], origin: _Origin, context: ReadContext, widely: bool
) -> dict[Parts, Path]:
    by_folder: dict[Parts, list[str]] = defaultdict(list)
    for parts in sorted(names):
        by_folder[parts[:-1]].append(parts[-1])
    if named := context.images:
        subfolders = (context.locator.below(named, [name]) for name in origin.subfolders if name)
        bases, widely = [*filter(None, subfolders), named], False
    else:
        bases = _usual_folders(origin, context.locator)
    chosen = {
        folder: _best_folder(folder, files, origin.home, bases, context)
        for folder, files in by_folder.items()
    }
    if widely and len(chosen) == 1 and not any(images for _, images in chosen.values()):
        ((folder, files),) = by_folder.items()
        chosen = {folder: (len(folder), _in_another_folder(files, origin, context))}

    # With cam1/ found under its own name, cam2/ cannot be the folder above it.
    kept = {(len(folder), folder[:cut]) for folder, (cut, images) in chosen.items() if images}
    tails = Counter(parts[cut:] for parts in names for cut in range(len(parts)))
    return {
        (*folder, file): image
        for folder, (cut, images) in chosen.items()
        if not any((len(folder), folder[:less]) in kept for less in range(cut))
        for file, image in images.items()
        if not cut or tails[(*folder[cut:], file)] == 1
    }


def _best_folder(
    written: Parts, files: list[str], home: Path, bases: list[Path], context: ReadContext
) -> tuple[int, dict[str, Path]]:
    """How many of the written folders to cut from the front, and the images that are then found."""
    options, locator = [], context.locator
    for cut, folder in _candidates(written, bases, context):
        images = _images_in(folder, files, locator)
        options.append((cut, images))
        is_as_written = bool(written) and folder == home.joinpath(*written)
        if len(images) == len(files) or (is_as_written and locator.holds_images(folder)):
            break
    # The likeliest folder wins although it lacks some images, but not by a few stray copies.
    most = max((len(images) for _, images in options), default=0)
    return next((option for option in options if 2 * len(option[1]) >= most), (0, {}))


def _candidates(
    written: Parts, bases: list[Path], context: ReadContext
) -> Iterator[tuple[int, Path]]:
    absolute = Path(*(part.replace("\\", os.sep) for part in written))
    if absolute.is_absolute() and not context.images:
        yield 0, absolute
    for cut in range(len(written) + 1):
        for base in bases:
            if folder := context.locator.below(base, written[cut:]):
                yield cut, folder


def _images_in(folder: Path, files: list[str], locator: Locator) -> dict[str, Path]:
    return {
        file: image
        for file, original in zip(files, locating.before_upload(files), strict=True)
        if (image := locator.below(folder, [file]) or locator.below(folder, [original]))
    }


def _usual_folders(origin: _Origin, locator: Locator) -> list[Path]:
    """The folders near a label file in which tools put images, the likeliest first."""
    home, above, top = origin.home, origin.home.parent, origin.home.parent.parent
    places: list[tuple[Path, list[str]]] = []
    for name in origin.subfolders:
        places += [(home, [name]), *((home, [images, name]) for images in IMAGE_FOLDERS)]
        places += [(above, [images, name]) for images in IMAGE_FOLDERS]
        places += [(above, [name])] if name == split_word(name) else []
    places += [(home, []), *((home, [images]) for images in IMAGE_FOLDERS)]
    for labels in (home, *home.parents):
        if LABEL_FOLDER.fullmatch(labels.name):  # Annotations/a/b goes with JPEGImages/a/b
            rest = home.relative_to(labels).parts
            places += [(labels.parent, [images, *rest]) for images in IMAGE_FOLDERS]
            break
    for images in IMAGE_FOLDERS:
        places += [(top, [images, home.name]), (above, [images])]
    places += [(above, []), (top, [])]
    found = (locator.below(base, parts) for base, parts in places)
    return list(dict.fromkeys(folder for folder in found if folder))


def _in_another_folder(files: list[str], origin: _Origin, context: ReadContext) -> dict[str, Path]:
    """The images in a neighbouring folder of any name, if just one holds most of them."""
    locator, home = context.locator, origin.home
    splits = {split_kind(split_word(name)) for name in (*origin.subfolders, home.name)}
    parents = [home, home.parent] if LABEL_FOLDER.fullmatch(home.name) else [home]
    parents += filter(None, [locator.below(parent, ["images"]) for parent in parents])
    options = {
        folder: images
        for parent in parents
        for folder in locator.subfolders(parent)
        if not split_word(folder.name) or split_kind(split_word(folder.name)) in splits
        if 2 * len(images := _images_in(folder, files, locator)) > len(files)
    }
    if len(options) != 1:
        return {}
    folder, images = options.popitem()
    context.notes.append(f"{home}: the images of its labels are taken from {folder}")
    return images
