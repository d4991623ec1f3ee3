import pytest

from tests.processes import run_python

SCRIPT = """
from detector.runtime.compiling import announce_compiling, kernel

@kernel
def double(x):
    return 2 * x

@kernel
def square(x):
    return x * x

announce_compiling(lambda: print("compiling"))
print("ready")
print(double(4), square(3), double(0.25))
"""


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "kernels.py"
    path.write_text(SCRIPT)
    return path


def test_compiling_is_announced_once_and_not_at_all_when_cached(script, tmp_path):
    first, second = (run_python(script, NUMBA_CACHE_DIR=tmp_path / "cache") for _ in range(2))
    assert first.splitlines() == ["ready", "compiling", "8 9 0.5"]
    assert second.splitlines() == ["ready", "8 9 0.5"]


def test_kernels_work_where_no_cache_folder_can_be_made(script, tmp_path):
    # A file in each folder's place stops root too, which permissions would not.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked / "below")
    assert run_python(script, **nowhere).splitlines() == ["ready", "compiling", "8 9 0.5"]
    assert sorted(tmp_path.iterdir()) == [blocked, script]
