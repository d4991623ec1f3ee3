import os
import shutil
import subprocess
import sys

import pytest

from tests.cli.detecting import make_clip, parsed, start

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="others always have a display")
HEADLESS = {
    name: value
    for name, value in os.environ.items()
    if name not in ("DISPLAY", "WAYLAND_DISPLAY", "MPLBACKEND")
}


def test_without_a_display_it_says_what_is_missing(pedhog):
    process = start(make_clip("a.mp4"), "--show", env=HEADLESS)
    out, err = process.communicate()
    assert (process.returncode, out) == (1, "")
    assert "--show needs a display" in err


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_a_video_plays_to_its_end_in_a_window(pedhog):
    pytest.importorskip("tkinter")
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as screen:
        try:
            display = {"DISPLAY": ":" + screen.stdout.readline().strip()}
            process = start(make_clip("a.mp4"), "--show", env=HEADLESS | display)
            out, _ = process.communicate()
        finally:
            screen.terminate()
    assert (process.returncode, len(parsed(out))) == (0, 12)
