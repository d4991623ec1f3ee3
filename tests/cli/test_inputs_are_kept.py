import shutil
from pathlib import Path

import numpy as np
import pytest

from detector.base.errors import OptionError
from detector.base.files.atomic import protect_inputs
from tests.io.labels import exports
from tests.processes import ROOT


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "evaluate --data set --plot set/images/a.png",
        "evaluate --data set --plot link.png",
        "evaluate --data set --plot gone/../set/images/a.png",
        "evaluate --data set --model model.png --plot model.png",
        "evaluate --pos set/images --neg empty --plot empty/b.png",
        "train --data set --out set/images/a.png",
        "train --data set --out set/labels/000001.txt",
        "train --data set --out set/classes.txt",
        "train --data set --out new.npz --report link.html",
        "train --data set --neg empty --out empty/b.png",
        "train --pos set/images --neg empty --out set/images/a.png",
        "weights model.png --out model.png",
        "explain set/images/a.png --out link.png",
        "explain set/images/a.png --model model.png --out model.png",
        "export model.yml --to opencv --out model.yml",
    ],
)
def test_no_command_replaces_an_input(pedhog, command):
    exports.yolo(Path("set"))
    exports.photos(Path("set/images"), "a.png")
    exports.photos(Path("empty"), "b.png")
    for name in ("link.png", "link.html"):
        Path(name).symlink_to("set/images/a.png")
    for name in ("model.png", "model.yml"):
        shutil.copy(ROOT / "models/dalal-triggs.npz", name)
    before = contents()
    result = pedhog(*command.split())
    assert (result.status, "would overwrite" in result.err) == (2, True)
    assert contents() == before


def test_only_paths_count_and_inputs_are_listed_only_if_needed(tmp_path):
    old, inputs = exports.write(tmp_path / "old", ""), iter([tmp_path / "old"])
    protect_inputs([None, tmp_path / "new"], inputs)
    protect_inputs([old], [None, np.zeros(3), "pedestrian", "a\0"])
    with pytest.raises(OptionError, match="old: this would overwrite an input"):
        protect_inputs([old], inputs)
