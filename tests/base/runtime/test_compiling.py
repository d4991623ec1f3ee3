import os
import signal

import pytest

from tests.cli.detecting import start
from tests.io.media.videos import PHOTO
from tests.processes import run_python

SCRIPT = """
from detector.base.runtime.compiling import announce_compiling, kernel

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


def test_the_cache_lies_outside_the_package_and_damage_means_compiling_again(script, tmp_path):
    home = {"XDG_CACHE_HOME": tmp_path / "home", "HOME": tmp_path / "home", "NUMBA_CACHE_DIR": None}
    run_python(script, **home)
    cached = list(tmp_path.rglob("*.nb?"))
    assert cached and all(path.is_relative_to(tmp_path / "home") for path in cached)
    for damage in (b"", b"not a cache"):
        for path in cached:
            path.write_bytes(damage)
        assert run_python(script, **home).splitlines() == ["ready", "compiling", "8 9 0.5"]
    assert run_python(script, **home).splitlines() == ["ready", "8 9 0.5"]


@pytest.mark.parametrize(
    "change",
    [
        "del caching.UserWideCacheLocator",
        "del caching.Cache._load_overload",
        "caching.Cache.__init__ = lambda self, function, more: None",
    ],
)
def test_only_the_cache_suffers_when_numba_changes_its_internals(script, tmp_path, change):
    script.write_text(f"from numba.core import caching\n{change}\n{SCRIPT}")
    assert run_python(script, NUMBA_CACHE_DIR=tmp_path).splitlines()[-1] == "8 9 0.5"


def test_an_edit_to_a_callee_in_another_file_renews_the_cache(tmp_path):
    (package := tmp_path / "parts").mkdir()
    header = "from detector.base.runtime.compiling import kernel\n"
    (package / "__init__.py").write_text(
        f"{header}from parts.inner import inner\n@kernel\ndef outer(): return inner()"
    )
    for value in (1, 22):
        (package / "inner.py").write_text(f"{header}@kernel\ndef inner(): return {value}")
        call = "import parts; print(parts.outer())"
        assert run_python("-c", call, cwd=tmp_path, NUMBA_CACHE_DIR=tmp_path) == f"{value}\n"


def test_only_an_edit_to_what_a_kernel_uses_renews_the_cache(tmp_path):
    (package := tmp_path / "parts").mkdir()
    (package / "__init__.py").write_text(
        "from detector.base.runtime.compiling import kernel\nfrom parts import limits\n"
        "@kernel\ndef outer(): return limits.MOST"
    )
    call = "import parts; print(parts.outer(), len(parts.outer.stats.cache_hits))"
    for text, printed in ("MOST = 1", "1 0"), ("MOST = 1\nLEAST = 0", "1 1"), ("MOST = 22", "22 0"):
        (package / "limits.py").write_text(text)
        assert run_python("-c", call, cwd=tmp_path, NUMBA_CACHE_DIR=tmp_path).strip() == printed


def test_ctrl_c_while_compiling_ends_with_130(tmp_path):
    with start(
        PHOTO,
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline().startswith("Compiling")
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130 and "Traceback" not in rest
