"""Turn a template that extends `page.html` into a self-contained web page."""

import base64
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from detector.base.files.atomic import atomic_path
from detector.base.wording import day_text, duration, printable, share


def render(template: str, **values: Any) -> str:
    """A template is named by its path in the package `detector`."""
    return printable(_environment().get_template(template).render(**values))


def write_page(path: str | Path, template: str, **values: Any) -> None:
    page = render(template, **values)
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def image_address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}" if content else ""


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("detector", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, percent="{:.1%}".format)
    environment.filters.update(day=day_text, duration=duration, share=share)
    return environment
