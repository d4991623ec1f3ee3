import errno
import os
import signal

import pytest

from detector.base.errors import PedhogError
from detector.base.files.atomic import atomic_path, check_writable
from tests.processes import run_python

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


@pytest.fixture
def target(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    return path


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write(path, text="new"):
    with atomic_path(path) as scratch:
        scratch.write_text(text)


def test_the_file_changes_only_when_the_block_ends(target):
    with atomic_path(target) as scratch:
        scratch.write_text("new")
        assert (scratch.suffix, target.read_text()) == (".txt", "old")
    assert contents(target.parent) == {"result.txt": "new"}


def test_missing_folders_are_made_and_permissions_are_the_usual_ones(target):
    path = target.parent / "a" / "b" / "c.txt"
    write(str(path))
    assert (path.read_text(), path.stat().st_mode) == ("new", target.stat().st_mode)


def test_two_writers_do_not_mix(target):
    with atomic_path(target) as scratch:
        scratch.write_text("slow")
        write(target, "quick")
    assert contents(target.parent) == {"result.txt": "slow"}


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("name", ["result.txt", "another.txt"])
def test_a_failure_in_mid_write_changes_nothing(target, name, error):
    with pytest.raises(error), atomic_path(target.with_name(name)) as scratch:
        scratch.write_text("half")
        raise error
    assert contents(target.parent) == {"result.txt": "old"}


@posix_only
def test_a_kill_in_mid_write_leaves_the_earlier_file_whole(target):
    script = """
import signal, sys
from detector.base.files.atomic import atomic_path
with atomic_path(sys.argv[1]) as scratch:
    scratch.write_text("half")
    signal.raise_signal(signal.SIGKILL)
"""
    run_python("-c", script, target, status=-signal.SIGKILL)
    assert target.read_text() == "old"
    assert [name for name in contents(target.parent) if name[0] != "."] == ["result.txt"]


@posix_only
def test_running_out_of_room_is_reported_and_changes_nothing(target):
    script = """
import resource, sys
from detector.base.errors import PedhogError
from detector.base.files.atomic import atomic_path
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    with atomic_path(sys.argv[1]) as scratch:
        scratch.write_bytes(bytes(5000))
except PedhogError as error:
    print(error)
"""
    message = run_python("-c", script, target).strip()
    assert message == f"{target}: cannot write: {os.strerror(errno.EFBIG)}"
    assert contents(target.parent) == {"result.txt": "old"}


def test_a_full_disk_that_shows_only_on_syncing_changes_nothing(target, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(PedhogError, match=r"result\.txt: cannot write: No space left"):
        write(target)
    assert contents(target.parent) == {"result.txt": "old"}


@posix_only
def test_a_link_is_written_through(target):
    link = target.with_name("link.txt")
    link.symlink_to(target)
    write(link)
    assert link.is_symlink()
    assert target.read_text() == "new"


@posix_only
@pytest.mark.parametrize("attempt", [write, check_writable])
def test_what_cannot_be_a_file_is_refused(target, attempt):
    pipe = target.with_name("pipe")
    os.mkfifo(pipe)
    causes = {
        target.parent: "a folder",
        pipe: "not a regular file",
        target / "x": "Not a directory",
    }
    for path, cause in causes.items():
        with pytest.raises(PedhogError, match=f"cannot write: .*{cause}"):
            attempt(path)
    assert pipe.is_fifo()
    assert target.read_text() == "old"


def test_checking_leaves_no_trace(target):
    check_writable(target)
    check_writable(target.with_name("another.txt"))
    assert contents(target.parent) == {"result.txt": "old"}
