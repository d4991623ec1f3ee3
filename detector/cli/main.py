"""The `pedhog` command."""

import atexit
import logging
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from detector.base.errors import OptionError, PedhogError, ReaderGone
from detector.base.runtime.compiling import announce_compiling
from detector.base.runtime.workers import thread_count, tune_process
from detector.cli.console import complain, interrupts, print_logs, say

# Each command's module, which has a function of its name, and the arguments of its example.
COMMANDS = {
    "demo": ("demo", "--out first-look"),
    "detect": ("detect", "photos/ clip.mp4 --draw drawn/ --out people.jsonl"),
    "track": ("counting", "door.mp4 --line door=400,100,400,570 --draw drawn/ --report door.html"),
    "count": ("counting", "tracks.jsonl --line door=400,100,400,570 --counts counts.csv"),
    "serve": ("counting", "site.toml"),
    "report": ("report", "counts.db --from 2025-03-10 --to 2025-03-16 --out week.html"),
    "prelabel": ("training", "door.mp4 --frames 20 --out door-labels"),
    "train": ("training", "--data labels.json --label person --out mine.npz --report mine.html"),
    "adapt": ("training", "door.mp4 --out door.npz --report door.html"),
    "evaluate": ("training", "--data PennFudanPed --ignore-below 96 --plot curves.png"),
    "weights": ("models", "dalal-triggs --image street.jpg --out weights.png"),
    "explain": ("models", "street.jpg --box 191,158,220,230 --out why.png"),
    "info": ("models", "dalal-triggs --json"),
    "export": ("models", "dalal-triggs --to opencv --out people.yml"),
}

# Our own threads fill the cores. BLAS and OpenCV read these when they are first imported.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


class _Command(TyperCommand):
    """Refuses a second value for an option that takes one, where Typer would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args.copy())
        for option, count in Counter(given).items():
            is_single = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if is_single and count > 1:
                raise OptionError(f"{option.opts[0]} takes one value, but is given {count} times")
        return super().parse_args(ctx, args)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"pedhog {version('pedhog')}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Print the version.")


def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """Find people in images and video with HOG features and a linear SVM."""


def app_of(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        epilog="Example: pedhog demo",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in commands:
        module, example = COMMANDS[name]
        command = getattr(import_module(f"detector.cli.{module}"), name)
        app.command(cls=_Command, epilog=f"\b\nExample:\n  pedhog {name} {example}")(command)
    return app


def _begin_compiling() -> None:
    from svmcore.jit import cache_faults

    say(f"Compiling for this processor. {next(iter(cache_faults), 'Later runs start at once.')}")
    if not cache_faults and thread_count(None) > 1:
        command = [sys.executable, "-Pm", "detector.detection.scanning.warming"]
        nowhere = subprocess.DEVNULL
        helper = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
        atexit.register(helper.kill)


def run() -> None:
    for variable in _THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it warns of its own cache folder
    tune_process()
    print_logs()
    announce_compiling(_begin_compiling)
    try:
        with interrupts.caught():
            # Declaring every command would take a tenth of the time that a photo takes.
            app = app_of([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)
            app(prog_name="pedhog")
    except (SystemExit, KeyboardInterrupt) as ending:
        status = getattr(ending, "code", 130)
        sys.exit((interrupts.status or 130) if status == 130 else status)
    except ReaderGone:
        sys.exit(0)
    except PedhogError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, OptionError) else 1)
