"""The `pedhog` command."""

import sys
from importlib import import_module

import typer

from detector.cli.console import complain
from detector.errors import OptionError, PedhogError

# Each is a module with a function of the same name, which imports the library only when it runs.
COMMANDS = ("demo", "detect", "train", "evaluate", "weights", "explain", "info", "export")

app = typer.Typer(
    help="Find people in images and video with HOG features and a linear SVM.",
    epilog="Example: pedhog demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name in COMMANDS:
    try:  # SCAFFOLD: remove once every command exists
        module = import_module(f"detector.cli.{name}")
    except ModuleNotFoundError:
        continue
    app.command(epilog=f"\b\nExample:\n  {module.EXAMPLE}")(getattr(module, name))


@app.callback()
def _root() -> None:
    pass


def run() -> None:
    try:
        app(prog_name="pedhog")
    except PedhogError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, OptionError) else 1)
