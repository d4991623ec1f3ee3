import operator
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from detector.base.errors import OptionError, PedhogError
from detector.base.runtime import workers as cluster
from detector.base.runtime.workers import open_workers
from tests.cli.detecting import make_clip, make_photos, start
from tests.training.scenes import labelled


@contextmanager
def real_cluster(workers, folder):
    """Yield a loopback scheduler's address and its worker processes, which run in `folder`."""
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=0, **settings) as scheduler, ExitStack() as stack:
        address = scheduler.scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        processes = []
        for _ in range(workers):
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        if workers:
            with Client(address, set_as_default=False) as client:
                client.wait_for_workers(workers, timeout=60)
        yield address, processes


def test_results_equal_the_local_ones_though_a_worker_is_killed(pedhog, tmp_path_factory):
    make_photos(*(f"photos/{number:03}.jpg" for number in range(100)))
    Path("photos/050.jpg").write_text("not an image")
    inputs = ["photos", str(make_clip("a.mp4"))]
    local = pedhog("detect", *inputs, "--draw", "local")
    with (
        real_cluster(2, tmp_path_factory.mktemp("elsewhere")) as (address, workers),
        start(*inputs, "--draw", "remote", "--scheduler", address) as process,
    ):
        text = "".join(process.stdout.readline() for _ in range(20))
        workers[0].kill()
        assert process.poll() is None
        text += process.stdout.read()
        assert len(process.stderr.readlines()) == 2  # the bad image and the summary
    assert text == local.out
    assert Path("remote/photos/099.jpg").read_bytes() == Path("local/photos/099.jpg").read_bytes()


def test_a_trained_model_equals_the_local_one(pedhog, tmp_path_factory):
    train = ["train", "--data", labelled(Path("photos"), 10), "--rounds", "1"]
    local = pedhog(*train, "--out", "local.npz")
    assert "Held out" in local.err
    with real_cluster(2, tmp_path_factory.mktemp("elsewhere")) as (address, _):
        assert pedhog(*train, "--out", "remote.npz", "--scheduler", address).status == 0
    assert Path("remote.npz").read_bytes() == Path("local.npz").read_bytes()


def test_map_is_bounded_ordered_and_passes_errors_on(tmp_path, monkeypatch):
    with real_cluster(1, tmp_path) as (address, (worker,)), open_workers(None, address) as workers:
        items = iter(range(30))
        results = workers.map(partial(operator.mul, 2), items)
        assert next(results) == 0
        assert operator.length_hint(items) == 30 - cluster.TASKS_PER_THREAD
        assert list(results) == list(range(2, 60, 2))
        assert list(workers.map(len, [(len, "not a task")])) == [2]
        with pytest.raises(FileNotFoundError):
            list(workers.map(Path.read_text, [tmp_path / "gone"]))

        monkeypatch.setattr(cluster, "WORKER_SECONDS", 0)
        results = workers.map(abs, range(100))
        next(results)
        worker.kill()
        with pytest.raises(PedhogError, match="has no workers"):
            list(results)


def test_a_scheduler_without_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0)
    with (
        real_cluster(0, tmp_path) as (address, _),
        pytest.raises(PedhogError, match=f"dask worker {address}"),
    ):
        open_workers(None, address).__enter__()


def test_a_cluster_that_scales_up_from_none():
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=0, processes=False, threads_per_worker=1, **settings) as local:
        local.adapt(minimum=0, maximum=1, interval="100ms", wait_count=100)
        with open_workers(None, local.scheduler_address) as workers:
            assert list(workers.map(abs, [-1, -2])) == [1, 2]


SERVE = """
import sys
from distributed import LocalCluster
settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
local = LocalCluster(n_workers=1, processes=False, **settings)
print(local.scheduler_address, flush=True)
sys.stdin.read()
"""


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs a process that can be paused")
@pytest.mark.parametrize("end", ["SIGSTOP", "SIGKILL"])
def test_a_scheduler_that_goes_silent_or_dies(end, monkeypatch):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", SERVE], text=True, **pipes) as server:
        try:
            address = server.stdout.readline().strip()
            with (
                pytest.raises(PedhogError, match=f"{address}: .*lost"),
                open_workers(None, address) as workers,
            ):
                results = workers.map(abs, range(1000))
                next(results)
                monkeypatch.setattr(cluster, "SILENCE_SECONDS", 0.5)
                monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
                server.send_signal(getattr(signal, end))
                list(results)
        finally:
            server.kill()


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused, pytest.raises(PedhogError, match="cannot reach the scheduler"):
        unused.bind(("127.0.0.1", 0))
        open_workers(None, f"127.0.0.1:{unused.getsockname()[1]}").__enter__()


def test_a_malformed_address():
    with pytest.raises(OptionError, match="tcp://HOST:8786"):
        open_workers(None, "127.0.0.1:port").__enter__()


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(PedhogError, match=r"\[cluster\]"):
        open_workers(None, "127.0.0.1:8786").__enter__()
