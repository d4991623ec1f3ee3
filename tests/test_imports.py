"""The shape of the code: what may import what, and what may print."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from typer.testing import CliRunner

from detector.cli.main import COMMANDS, app_of
from tests.processes import ROOT, run_python

# Each part of `detector` imports only from those before it.
PARTS = [
    "base",
    "io",
    "detection",
    "pictures",
    "tracking",
    "training",
    "counting",
    "service",
    "cli",
]


def modules(package):
    trees = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_bytes())
        for path in (ROOT / package).rglob("*.py")
    }
    assert trees
    return trees.items()


def imports(module, node):
    """Full names, also of what functions import. A type checker's imports count too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
        yield from (f"{source}.{alias.name}" for alias in node.names)
    else:
        for child in ast.iter_child_nodes(node):
            yield from imports(module, child)


def upward_imports(module, tree):
    allowed = PARTS[: PARTS.index(module.split(".")[1]) + 1]
    parts = {name.split(".")[1] for name in imports(module, tree) if name.startswith("detector.")}
    return sorted(parts - set(allowed))


def prints(module, tree):
    used = {ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Name | ast.Attribute)}
    used |= {name for full in imports(module, tree) for name in (full, full.split(".")[0])}
    return bool(used & {"print", "sys.stdout", "sys.stderr", "rich", "typer"})


def test_imports_run_one_way():
    inner = (each for each in modules("detector") if each[0] != "detector.__init__")
    found = {module: upward_imports(module, tree) for module, tree in inner}
    assert {module: parts for module, parts in found.items() if parts} == {}


def test_no_module_is_in_an_import_circle():
    trees = dict([*modules("detector"), *modules("svmcore")])
    known = {module.removesuffix(".__init__") for module in trees}
    graph = {
        module: {n if n in known else n.rpartition(".")[0] for n in imports(module, tree)}
        for module, tree in trees.items()
    }
    graph = {module.removesuffix(".__init__"): names for module, names in graph.items()}
    TopologicalSorter(graph).prepare()  # it raises an error that names the circle
    assert "detector.detection.detector" in graph["detector.tracking.tracker"]


@pytest.mark.parametrize(
    "source",
    [
        "import detector.tracking.tracker",
        "from detector import tracking",
        "from ...tracking import tracker",
        "if TYPE_CHECKING:\n from detector.tracking import tracker",
        "def late():\n from detector.tracking.tracker import Tracker",
    ],
)
def test_an_upward_import_is_noticed_however_it_is_written(source):
    assert upward_imports("detector.detection.features.fhog", ast.parse(source)) == ["tracking"]


def test_svmcore_stands_alone():
    used = {name.split(".")[0] for module in modules("svmcore") for name in imports(*module)}
    assert "numpy" in used
    assert not used & {"detector", "cv2"}


def test_only_the_command_line_prints():
    every = [*modules("detector"), *modules("svmcore")]
    printing = {tuple(module.split(".")[:2]) for module, tree in every if prints(module, tree)}
    assert printing == {("detector", "cli")}


def test_help_loads_no_heavy_library():
    script = """
import sys
from detector.cli.main import COMMANDS, run
for command in [[], *([name] for name in COMMANDS)]:
    sys.argv = ["pedhog", *command, "--help"]
    try:
        run()
    except SystemExit as stop:
        assert not stop.code
print(*sys.modules)
"""
    loaded = set(run_python("-c", script).splitlines()[-1].split())
    assert "typer" in loaded
    assert not loaded & {"numba", "llvmlite", "scipy", "cv2", "av", "matplotlib"}


def test_tracking_starts_without_the_slow_parts_of_scipy():
    loaded = run_python("-c", "import sys, detector.counting.track; print(*sys.modules)").split()
    assert "numba" in loaded
    assert not {"scipy.linalg", "scipy.optimize", "matplotlib", "jinja2", "rich"} & set(loaded)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_help_has_an_example(command):
    result = CliRunner().invoke(app_of(), [*command.split(), "--help"])
    assert result.exit_code == 0
    assert f"pedhog {command}" in result.output.partition("Example:")[2]
