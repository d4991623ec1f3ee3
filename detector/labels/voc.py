"""Pascal VOC XML: one file for each image."""

from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

from detector.errors import PedhogError
from detector.files.documents import flag, number, read_lines, read_xml
from detector.labels.entries import Entry, Mark, from_inclusive, stated_size
from detector.labels.locating import Locator, folded
from detector.labels.splits import SplitChoice, split_word


def read_voc(path: Path, locator: Locator) -> Entry:
    root = read_xml(path)
    if root.tag != "annotation":
        raise PedhogError(f"{path}: not a VOC or imglab label file: it starts with <{root.tag}>")
    where = str(path)
    stated = [name for tag in ("filename", "path") if (name := root.findtext(tag, "").strip())]
    # The file's own name comes first: renaming a pair of files leaves the names inside stale.
    names = [f"{path.stem}.*", *stated, *(f"{PureWindowsPath(name).stem}.*" for name in stated)]
    image = next(filter(None, (locator.image(name, path) for name in names)), None)
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"), where)
    marks = [
        _mark(element, f"{where}, object {index}")
        for index, element in enumerate(root.findall("object"), 1)
    ]
    return Entry(where, stated[0] if stated else path.stem, image, size, marks)


def files_of_split(
    files: list[Path], folder: Path, splits: SplitChoice, locator: Locator
) -> list[Path]:
    """The files that the lists in ImageSets/Main choose, or else those that subfolders do."""
    if any(split_word(str(file.relative_to(folder).parent)) for file in files):
        return splits.files(files, folder)
    chosen = []
    for home in dict.fromkeys(file.parent for file in files):
        here = [file for file in files if file.parent == home]
        main = locator.below(home.parent, ["ImageSets", "Main"])
        lists = {path.stem: path for path in main.glob("*.txt")} if main else {}
        names = splits.among([name for name in lists if name in (split_word(name), splits.name)])
        if names == {""}:
            chosen += here
            continue
        by_stem = {folded(file.stem): file for file in here}
        for where, line in (row for name in sorted(names) for row in read_lines(lists[name])):
            file = by_stem.get(folded(line)) or by_stem.get(folded(line.split()[0]))
            if file is None:
                raise PedhogError(f"{where}: there is no label file for {line} in {home}")
            chosen.append(file)
    return list(dict.fromkeys(chosen))


def _mark(element: Element, where: str) -> Mark:
    label = element.findtext("name", "").strip()
    if not label:
        raise PedhogError(f"{where}: name is missing")
    edges = [
        number(element.findtext(f"bndbox/{edge}"), edge, where)
        for edge in ("xmin", "ymin", "xmax", "ymax")
    ]
    difficult = flag(element.findtext("difficult"), "difficult", where)
    return Mark(where, label, from_inclusive(*edges), difficult)
