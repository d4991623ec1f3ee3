from tests.processes import run_python

CALLEE = "from svmcore.jit import compiled\n\n@compiled\ndef inner(x):\n    return {} * x\n"
CALLER = """
from svmcore.jit import compiled
from loops.callee import inner

@compiled
def outer(x):
    return inner(x)
"""
SCRIPT = "from loops.caller import outer\nprint(outer(1), len(outer.stats.cache_hits))"


def test_the_cache_lies_outside_follows_a_callee_and_mends_itself(tmp_path):
    package, home = tmp_path / "loops", tmp_path / "home"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(CALLEE.format(2))
    (tmp_path / "script.py").write_text(SCRIPT)

    def run():
        folders = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
        return run_python(tmp_path / "script.py", **folders).split()

    assert run() == ["2", "0"]
    assert not list(package.rglob("*.nb?"))
    (package / "callee.py").write_text(CALLEE.format(30))
    assert run() == ["30", "0"]
    indices = list(home.rglob("*.nbi"))
    assert indices
    for index in indices:
        index.write_bytes(b"")
    assert run() == ["30", "0"]
    assert run() == ["30", "1"]
