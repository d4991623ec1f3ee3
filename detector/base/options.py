"""An option is one field of an `Options` table, which holds its default, its range and its help.

The field serves Python through `with_keywords`, the command line through `cli.options`, and the
site file, whose tables are `Options` too. Tables import nothing heavy, so `--help` answers at once.
"""

import functools
import inspect
import re
from collections.abc import Callable, Collection
from enum import StrEnum
from inspect import Parameter
from numbers import Real
from typing import Annotated, Any, Protocol, Self, TypeVar

import pydantic
from pydantic import BeforeValidator, Field
from pydantic.fields import FieldInfo

from detector.base.errors import OptionError, OptionTypeError

Result = TypeVar("Result")

_CAUSES = {
    "missing": "is missing",
    "too_short": "must not be empty",
    "greater_than": "must be above {gt:,.10g}",
    "greater_than_equal": "must be at least {ge:,.10g}",
    "less_than_equal": "must be at most {le:,.10g}",
    "zoneinfo_str": "must be a time zone such as Europe/Berlin",
    "string_type": "must be text",
    "path_type": "must be a path",
    **dict.fromkeys(("model_type", "dict_type"), "must be a table"),
    **dict.fromkeys(("float_type", "float_parsing"), "must be a number"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
}

ONE_OR_MORE = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
REPEATS = object()
"""Marks an option that the command line may repeat, though it is no list or table."""
ThreadCount = Annotated[int | None, Field(ge=1, title="N", description="Default: every core.")]
Scheduler = Annotated[
    str | None, Field(title="ADDRESS", description="Run on the Dask cluster with this scheduler.")
]


def option(help: str, placeholder: str | None = None, *, default: Any = None, **limits: Any) -> Any:
    """A field. `placeholder` stands for its value in `--help`, and `limits` are pydantic's."""
    return Field(default, title=placeholder, description=help, **limits)


class Decorator(Protocol):
    def __call__(self, function: Callable[..., Result], /) -> Callable[..., Result]: ...


class Typed(str):
    """Text from the command line or the environment, which have no other way to give a number."""


class Choice(StrEnum):
    """One of a few words, in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls.__members__.get(str(value).strip().lower())


class Options(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @pydantic.field_validator("*", mode="wrap")
    @classmethod
    def _of_its_own_type(cls, value: Any, convert: Any, field: pydantic.ValidationInfo) -> Any:
        """Pydantic alone would take true for 1, 1 for true, and text for either."""
        result, metadata = convert(value), cls.model_fields[str(field.field_name)].metadata
        is_parsed = isinstance(value, Typed) or BeforeValidator in map(type, metadata)
        if isinstance(result, Real) and not is_parsed:
            is_switch = isinstance(result, bool)
            if not isinstance(value, Real) or isinstance(value, bool) != is_switch:
                kind = "true or false" if is_switch else "a number"
                raise TypeFault(f"must be {kind}" + " without quotes" * isinstance(value, str))
        return result

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Like the constructor, but a wrong value gets one message in the command line's words."""
        try:
            return cls.model_validate(given)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            if isinstance(own := problem.get("ctx", {}).get("error"), OptionError):
                raise own from None
            is_type = isinstance(own, TypeFault) or problem["type"].endswith(("_type", "_float"))
            name, value = str(problem["loc"][0]), problem["input"]
            # Only a Python caller can give a wrong type.
            message = f"{name if is_type else _flag(name)} {cause_of(problem)}"
            if problem["type"] != "missing":
                message += f", not {value if isinstance(value, Typed) else repr(value):.60}"
            raise (OptionTypeError if is_type else OptionError)(message) from None

    @property
    def given(self) -> dict[str, Any]:
        """The options that were not left to their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def refuse_with(self, what: str, *names: str) -> None:
        """Fail if one of these options is given."""
        for name in names:
            if self.given.get(name, False) is not False:
                raise OptionError(f"{_flag(name)} does not go with {what}")


class TypeFault(ValueError):
    """A value is of the wrong type. Pydantic reports only a `ValueError`."""


def cause_of(problem: Any) -> str:
    """One of pydantic's errors in our words, to follow the option's name."""
    if own := _CAUSES.get(problem["type"]):
        return own.format(**problem.get("ctx", {}))
    return re.sub("^Input should", "must", problem["msg"].removeprefix("Value error, "))


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def with_keywords(*, positional: str = "", without: Collection[str] = ()) -> Decorator:
    """Give a function a keyword for each field of those parameters that are `Options`."""

    def keyword(name: str, field: FieldInfo) -> Parameter:
        kind = Parameter.POSITIONAL_OR_KEYWORD if name == positional else Parameter.KEYWORD_ONLY
        default = field.default.value if isinstance(field.default, Choice) else field.default
        return Parameter(name, kind, default=default)

    return lambda function: spread(function, keyword, without)


def spread(
    function: Callable[..., Result],
    as_parameter: Callable[[str, FieldInfo], Parameter],
    without: Collection[str],
) -> Callable[..., Result]:
    """The function with a parameter for each field of its tables, where None is the default.

    Our own code may still pass a whole table, under its parameter's name.
    """
    tables: dict[str, tuple[type[Options], dict[str, str]]] = {}
    signature, parameters = inspect.signature(function), []
    for name, parameter in signature.parameters.items():
        table = parameter.annotation
        if inspect.isclass(table) and issubclass(table, Options):
            fields = table.model_fields
            keys = {fields[k].serialization_alias or k: k for k in fields if k not in without}
            tables[name] = table, keys
            parameters += [as_parameter(keyword, fields[key]) for keyword, key in keys.items()]
        else:
            parameters.append(parameter)
    signature = signature.replace(parameters=sorted(parameters, key=lambda each: each.kind))

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Result:
        whole = {name: keywords.pop(name) for name in tables if name in keywords}
        given = signature.bind(*arguments, **keywords).arguments
        for name in (name for name in tables if name not in whole):
            table, keys = tables[name]
            for keyword in keys.keys() & keywords.keys():
                if keywords[keyword] is None:
                    del given[keyword]
            whole[name] = table.of(**{keys[k]: given.pop(k) for k in keys if k in given})
        return function(**given, **whole)

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call
