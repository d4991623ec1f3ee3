"""Measure the tables of docs/benchmarks.md again, and write them into it.

    python benchmarks/tables.py DATA PYTHON OLD [--only SCRIPT...]

Each command that stands on a line of its own there is run, and the tables that it prints replace
those below it. This environment needs OpenCV 4 and the `test` extra, and PYTHON is an interpreter
with trackeval and trackers. OLD is as for release.py. Leave the machine alone meanwhile.
Needs Linux.
"""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from common import parser

from detector.base.files.atomic import atomic_path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/benchmarks.md"
_MACHINE = re.compile(r"^Every table is from .*$", re.MULTILINE)
_COMMAND = re.compile(r"^`python (.*)`\n(?:\n(?:\|.*\n)+)*", re.MULTILINE)
_TABLE = re.compile(r"^(?:\|.*\n)+", re.MULTILINE)


def machine() -> str:
    about = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", about)
    vectors = ", with AVX-512" if "avx512f" in about else ", with AVX2" if "avx2" in about else ""
    return (
        f"Every table is from {len(os.sched_getaffinity(0))} cores of one machine "
        f"({name[1] if name else platform.machine()}{vectors}) and Python "
        f"{platform.python_version()}."
    )


def tables_of(command: str, values: dict[str, str]) -> str:
    print(f"python {command}", flush=True)
    words = [values.get(word, word) for word in command.split()]
    done = subprocess.run([sys.executable, *words], cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if done.returncode or not (tables := _TABLE.findall(done.stdout)):
        raise SystemExit(f"{done.stdout}\nIt gave no table; those before it are written.")
    return "".join(f"\n{table}" for table in tables)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("python", help="an interpreter with the peers")
    arguments.add_argument("old", type=Path, help="a folder with the earlier release")
    arguments.add_argument("--only", nargs="+", default=[], metavar="SCRIPT")
    given = arguments.parse_args()
    if given.only and machine() not in PAGE.read_text("utf-8"):
        raise SystemExit("The other tables are from another machine, so measure them all.")
    values = {
        "DATA": str(given.data.absolute()),
        "PYTHON": given.python,
        "OLD": str(given.old.absolute()),
    }
    for command in _COMMAND.findall(PAGE.read_text("utf-8")):
        if given.only and not any(name in command for name in given.only):
            continue
        measured = f"`python {command}`\n{tables_of(command, values)}"
        page = _MACHINE.sub(machine(), PAGE.read_text("utf-8"))
        old = next(each[0] for each in _COMMAND.finditer(page) if each[1] == command)
        with atomic_path(PAGE) as scratch:
            scratch.write_text(page.replace(old, measured), "utf-8")


if __name__ == "__main__":
    main()
