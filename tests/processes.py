"""Fresh interpreters, for what is settled at import or cannot be undone."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def run_python(*arguments, cwd=ROOT, status=0, **variables):
    """What it printed. The checkout can be imported, and None unsets a variable."""
    merged = {**os.environ, "PYTHONPATH": ROOT, **variables}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={name: str(value) for name, value in merged.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout
