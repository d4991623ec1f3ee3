from pathlib import Path

from tests.processes import run_python


def test_no_kernel_reaches_outside_its_arrays(tmp_path):
    # Numba's cache does not tell checked code from unchecked, so this needs an empty one.
    report = run_python(
        *("-m", "pytest", "-q", "-p", "no:cacheprovider"),
        Path(__file__).with_name("bounds_properties.py"),
        NUMBA_BOUNDSCHECK=1,
        NUMBA_CACHE_DIR=tmp_path,
        NUMBA_OPT=0,  # compiling takes most of the time
        PYTEST_ADDOPTS=None,
    )
    assert " passed" in report
    assert " skipped" not in report
