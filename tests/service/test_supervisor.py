import os
import signal
import sys
import time

import pytest

from detector.counting.site import Camera
from detector.service import supervisor
from detector.service.messages import Update
from detector.service.supervisor import WorkerProcess
from tests.io.media.cameras import wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs signals and modes")


def test_a_frozen_worker_is_replaced_while_its_camera_is_down(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "FROZEN_SECONDS", 4)
    heard, camera = [], Camera(name="door", source=str(tmp_path / "missing.mp4"))
    with WorkerProcess([(camera, Update("door"))], tmp_path / "clips", heard.append) as worker:
        wait_until(lambda: heard and "missing.mp4" in heard[-1].trouble, 300)
        first = worker._process
        time.sleep(5)
        assert first.is_alive()  # silence about frames is no hang
        os.kill(first.pid, signal.SIGSTOP)
        wait_until(lambda: worker._process not in (None, first))
        assert "its worker hangs" in [update.trouble for update in heard]
