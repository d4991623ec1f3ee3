"""`pedhog serve`"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument

from detector.cli.interrupts import interrupts

EXAMPLE = "pedhog serve site.toml"

_SITE_HELP = "The cameras and their lines. `pedhog demo --serve` leaves one to copy."


def serve(site: Annotated[Path, Argument(metavar="SITE.toml", help=_SITE_HELP)]) -> None:
    """Count a site's cameras for months, with a store, a web page and MQTT."""
    with suppress(KeyboardInterrupt), interrupts.held():
        from detector.service import run

        run.serve(site, interrupts.has_come)
