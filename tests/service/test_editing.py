"""Saving shapes changes what was edited in the site file, and nothing else."""

import errno
import os
import random
import re
import sys

import pytest

from detector.base.errors import OptionError
from detector.counting.site import read_site
from detector.service.web.editing import Drawing, drawing_of, save_drawing

LINE, ZONE = "1,2,30,4", "1,1,9,1,9,9"
COMMENTED = """\
# 1 ours
[cameras.door]  # 2
source = "a#b.mp4"
fps = 2.5
ignore = [  # 3
  # 4 the poster
  "0,0,20,0,20,20",  # 5
  # "0,0,6,0,6,6",
  [0, 0, 30, 0, 30, 30]  # 7
  # 8
]
zones.till = '40,25,63,25,63,40'  # 9

[cameras.door.Lines]
  # 10 old = "1,1,2,2"
  entrance = "10%,60%,90%,60%"  # 11
# 12

[occupancy.shop]
reset = 03:00:00
lines = ["yard.gate"]  # 13
[cameras.yard]
source = "b.mp4"
lines.gate = "1,1,9,9"
"""
FORMS = [
    COMMENTED,
    "\ufeff" + COMMENTED.replace("\n", "\r\n"),
    "cameras.door.source = 'a.mp4' # 1",
    "[cameras]\ndoor.source = '''a.mp4'''\ndoor.ignore = '0,0,5,0,5,5' # 1\nyard.source = 'b'\n",
    "cameras = {door = {source = 'a', lines = {a = '1,1,9,9', 'b.c' = [1, 1, 9, 8]}, zones = {}}}",
    "[cameras.door.zones] # 1\n[cameras.'door']\nsource = 'a'\nIGNORE = [\n# 2\n]\n",
]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "site.toml").write_bytes(COMMENTED.encode())
    return tmp_path / "site.toml"


def shapes_of(site):
    drawing = drawing_of(site.cameras["door"], (200, 100))
    return [{key: shape[key] for key in ("kind", "name", "seen")} for shape in drawing]


def save(path, *changes, site=None):
    return save_drawing(path, site or read_site(path), "door", Drawing(changes=[*changes]), None)


@pytest.mark.parametrize("text", FORMS)
def test_any_changes_give_their_shapes_and_keep_every_comment(path, text):
    path.write_bytes(text.encode())
    chance, comments = random.Random(0), re.findall("# .*", text)
    for turn in range(25):
        site, changes = read_site(path), []
        camera = site.cameras["door"]
        texts = [*camera.lines.values(), *camera.zones.values(), *camera.ignore]
        new = [({"kind": kind, "name": f"n{turn}"}, None) for kind in ("lines", "zones", "ignore")]
        expected = {"lines": {}, "zones": {}, "ignore": {}}
        for number, (shape, old) in enumerate([*zip(shapes_of(site), texts, strict=True), *new]):
            if chance.random() < 0.5:
                changes += [shape | {"name": None}] if old else []
                continue
            moved = f"{turn}.{number}" + (LINE if shape["kind"] == "lines" else ",1,90,1,90,9")
            points = chance.choice([moved, None]) if old else moved
            name = chance.choice([shape["name"], f'"é#.${{X}}\\ {turn} {number}'])
            changes.append(shape | {"name": name, "points": points})
            expected[shape["kind"]][name] = points or old
        camera = save(path, *changes).cameras["door"]
        assert camera == read_site(path).cameras["door"]
        assert (camera.lines, camera.zones) == (expected["lines"], expected["zones"])
        assert camera.ignore == list(expected["ignore"].values())
        assert re.findall("# .*", path.read_bytes().decode()) == comments


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("head", ["cameras.door.", "[cameras]\r\ndoor.", "[cameras.door]\r\n"])
def test_drawing_shapes_and_removing_them_gives_the_same_file_again(path, head, encoding):
    path.write_bytes(typed := f'{head}source = "a"\r\n\r\n# Ours\r\n[web]\r\n'.encode(encoding))
    kinds = {"lines": LINE, "zones": ZONE, "ignore": ZONE}
    site = save(path, *({"kind": kind, "name": "a", "points": kinds[kind]} for kind in kinds))
    assert path.read_bytes().decode(encoding).endswith("\r\n\r\n# Ours\r\n[web]\r\n")
    save(path, *(shape | {"name": None} for shape in shapes_of(site)))
    assert path.read_bytes() == typed


def test_a_save_never_overwrites_what_it_has_not_seen(path):
    site = read_site(path)
    entrance, till, _, second_area = shapes_of(site)
    site = save(path, entrance | {"points": LINE}, {"kind": "lines", "name": "a", "points": LINE})
    path.write_text(path.read_text().replace("63,40", "63,50").replace('"0,0,20,0,20,20",', ""))
    before = path.read_text()
    for stale in entrance | {"name": None}, till | {"points": ZONE}, {"kind": "lines", "name": "a"}:
        with pytest.raises(OptionError, match="elsewhere meanwhile"):
            save(path, stale, site=site)
    assert path.read_text() == before
    camera = save(path, second_area | {"points": ZONE}, site=site).cameras["door"]
    assert (camera.lines, camera.ignore) == ({"entrance": LINE, "a": LINE}, [ZONE])
    assert path.read_text() == before.replace("[0, 0, 30, 0, 30, 30]", f'"{ZONE}"')


def test_two_lines_may_swap_their_names(path):
    text = "[cameras.door]\nsource = 's'\nlines.{} = '1,1,9,9' # 1\nlines.{} = '${{L}}'\n"
    text += '[occupancy.shop]\nlines = "door.{}"'
    path.write_text(text.format(*"aba"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("L", LINE)
        first, second = shapes_of(read_site(path))
        site = save(path, first | {"name": "b"}, second | {"name": "a"})
    assert (path.read_text(), site.occupancy["shop"].lines) == (text.format(*"bab"), ["door.b"])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
@pytest.mark.parametrize("refusal", [None, errno.EPERM, errno.EBUSY, errno.EROFS])
def test_the_owner_the_mode_and_a_link_stay(path, monkeypatch, refusal):
    def refuse(*arguments):
        raise OSError(refusal, os.strerror(refusal))

    (link := path.with_name("link.toml")).symlink_to(path)
    path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    if refusal:
        monkeypatch.setattr(os, "chown", refuse)
    before = path.stat()
    save(link, shapes_of(read_site(path))[1] | {"name": None})
    assert link.is_symlink() and not read_site(path).cameras["door"].zones
    for fact in "st_uid", "st_gid", "st_mode":
        assert getattr(path.stat(), fact) == getattr(before, fact)
    assert len(list(path.parent.iterdir())) == 2
