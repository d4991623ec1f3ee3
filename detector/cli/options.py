"""Make a command's options from the tables of the library, which also check them."""

import typing
from collections.abc import Collection
from inspect import Parameter
from typing import Annotated, Any

from pydantic.fields import FieldInfo
from typer import Argument, Option

from detector.base.options import REPEATS, Choice, Decorator, Typed, spread

Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT",
        help="Images, folders, globs, videos, stream URLs, camera:N, or - for stdin.",
    ),
]
Show = Annotated[bool, Option("--show", help="Preview in a window.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def with_options(*, required: str = "", without: Collection[str] = ()) -> Decorator:
    """Give a command an option for each field of those parameters that are `Options`."""

    def option(name: str, field: FieldInfo) -> Parameter:
        default = Parameter.empty if name == required else None
        annotation = _declared(name, field)
        return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    return lambda command: spread(command, option, without)


def _declared(name: str, field: FieldInfo) -> Any:
    """Typer only collects the text, and gives None for an option that is left out."""
    flag, help, kind = name.replace("_", "-"), field.description, field.annotation
    if kind in (bool, bool | None):
        flags = f"--{flag}" if field.default is False else f"--{flag}/--no-{flag}"
        return Annotated[bool | None, Option(flags, help=help, show_default=False)]
    if field.default:
        help = f"{help} Default: {field.default}."
    choices = (each for each in (kind, *typing.get_args(kind)) if isinstance(each, type(Choice)))
    metavar = field.title or "|".join(next(choices, ["VALUE"]))
    option = Option(f"--{flag}", help=help, metavar=metavar, parser=Typed, show_default=False)
    may_repeat = typing.get_origin(kind) in (list, dict) or REPEATS in field.metadata
    return Annotated[list[Typed] | None, option] if may_repeat else Annotated[Typed | None, option]
