"""The shape of the code: what may import what, and what may print."""

import ast
from importlib.util import resolve_name

import pytest
from typer.testing import CliRunner

from detector.cli.main import COMMANDS, app
from tests.processes import ROOT, run_python

# A part of `detector` imports only from the rows below its own.
LAYERS = [
    {"cli", "__init__"},
    {"service"},
    {"adapting"},
    {"runs", "training", "interop"},
    {"outputs"},
    {"reports"},
    {"evaluation", "tracking", "explanation"},
    {"detector"},
    {"pipeline"},
    {"plots", "site"},
    {"counting"},
    {"results"},
    {"labels"},
    {"scanning", "media"},
    {"model"},
    {"features", "files"},
    {"runtime"},
    {"detections"},
    {"boxes", "defaults", "errors"},
    {"hiding"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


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
    own = module.split(".")[1]
    parts = {name.split(".")[1] for name in imports(module, tree) if name.startswith("detector.")}
    return sorted(part for part in parts - {own} if DEPTH.get(part, 0) <= DEPTH[own])


def prints(module, tree):
    used = {ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Name | ast.Attribute)}
    used |= {name for full in imports(module, tree) for name in (full, full.split(".")[0])}
    return bool(used & {"print", "sys.stdout", "sys.stderr", "rich", "typer"})


def test_every_part_has_a_layer():
    assert {module.split(".")[1] for module, _ in modules("detector")} <= set(DEPTH)


def test_imports_run_one_way():
    found = {module: upward_imports(module, tree) for module, tree in modules("detector")}
    assert {module: parts for module, parts in found.items() if parts} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import detector.scanning.cascade",
        "from detector import scanning",
        "from ..scanning import search",
        "if TYPE_CHECKING:\n from detector.scanning import search",
        "def late():\n from detector.scanning.cascade import Cascade",
    ],
)
def test_an_upward_import_is_noticed_however_it_is_written(source):
    assert upward_imports("detector.features.fhog", ast.parse(source)) == ["scanning"]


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


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_help_has_an_example(command):
    result = CliRunner().invoke(app, [*command.split(), "--help"])
    assert result.exit_code == 0
    assert f"pedhog {command}" in result.output.partition("Example:")[2]
