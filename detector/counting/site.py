"""The site file: a table for each camera, and the settings of the service."""

import difflib
import os
import re
import tomllib
import zlib
from collections.abc import Collection
from dataclasses import replace
from datetime import time
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from detector.base import defaults, hiding
from detector.base.defaults import BUNDLED
from detector.base.errors import OptionError
from detector.base.files.documents import read_text
from detector.base.options import ONE_OR_MORE, Options, Typed, cause_of
from detector.base.shapes import Line, Shape, Zone
from detector.counting.options import CameraOptions
from detector.io.media.inputs import STDIN, URL, WEBCAM, Kind, Source, mistyped_name

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LOGIN = re.compile(r"\s*\w+://[^/]*@")
_PASSWORD = re.compile(r"(?:\s*\w+:/+)?+[^:]*:(.*)@", re.DOTALL)


def _coordinates(kind: type[Shape]) -> BeforeValidator:
    def checked(value: Any) -> Any:
        text = ",".join(map(str, value)) if isinstance(value, list) else value
        if isinstance(text, str):
            kind.parse("shape", text)
        return text

    return BeforeValidator(checked)


def _plain(name: str) -> str:
    if not name.strip() or not defaults.is_plain_text(name):
        raise ValueError("a name must be text on one line")
    return name


def _time_of_day(value: Any) -> time:
    typed = value.isoformat() if isinstance(value, time) else value
    if isinstance(typed, str) and re.fullmatch(r"([01]?\d|2[0-3])(:[0-5]\d){1,2}", typed.strip()):
        return time.fromisoformat(":".join(part.zfill(2) for part in typed.strip().split(":")))
    raise ValueError('must be a time of day such as "03:00"')


_Name = Annotated[str, AfterValidator(_plain)]
_LineText = Annotated[str, _coordinates(Line)]
_ZoneText = Annotated[str, _coordinates(Zone)]


class _Table(Options):
    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """`Min-Height` is `min_height`. A key that is unknown gets the nearest known one."""
        if not isinstance(given, dict):
            return given
        table = {_key(key): value for key, value in given.items()}
        if len(table) < len(given):
            raise ValueError("a key stands twice, in two spellings")
        for key in sorted(table.keys() - cls.model_fields.keys()):
            nearest = difflib.get_close_matches(key, cls.model_fields, 1)
            advice = f"did you mean {nearest[0]}?" if nearest else ", ".join(cls.model_fields)
            raise ValueError(f"the key {key!r} is unknown; {'' if nearest else 'use '}{advice}")
        return table


class Camera(_Table, CameraOptions):
    """One camera with its name and its footage. A site file spells its shapes as tables."""

    name: _Name | None = None
    source: Any = Field(default=None, repr=False)
    """One input or a list of them. A URL may hold a password."""
    lines: dict[_Name, _LineText] = {}
    zones: dict[_Name, _ZoneText] = {}
    ignore: Annotated[list[_ZoneText], ONE_OR_MORE] = []

    def __getstate__(self) -> dict[Any, Any]:
        """A process that is handed a camera must keep its secrets too."""
        return super().__getstate__() | {"secrets": dict(hiding.known)}

    def __setstate__(self, state: dict[Any, Any]) -> None:
        hiding.known.update(state["secrets"])
        super().__setstate__(state)

    @model_validator(mode="before")
    @classmethod
    def _from_motion(cls, given: Any) -> Any:
        """`learn = "motion"` is the site file's word for --from-motion."""
        for key, value in given.items() if isinstance(given, dict) else ():
            if (_key(key), str(value).strip().lower()) == ("learn", "motion"):
                return given | {key: True, "from_motion": True}
        return given

    @property
    def own_model(self) -> Path | None:
        """The file in which a site's camera keeps what it learns."""
        return Path(self.model) if self.learn and self.model not in BUNDLED else None

    @property
    def model_to_learn(self) -> Path | None:
        """That file, while it is not there."""
        return self.own_model if self.own_model and not self.own_model.exists() else None

    @property
    def has_to_learn(self) -> bool:
        """Whether it has no model of its own yet, and may learn one."""
        return bool(self.learn and (self.model in BUNDLED or self.model_to_learn))

    def footage(self) -> list[Source]:
        """Its videos, under its name if it has one."""
        sources = self.videos(self.source)
        if self.name and len(sources) > 1 and all(s.kind is not Kind.FAILED for s in sources):
            why = "to read files as one recording, set join = true"
            raise OptionError(f"cameras.{self.name}.source: it names several inputs; {why}")
        return [replace(each, given_name=self.name or each.given_name) for each in sources]


class Web(_Table):
    listen: str = "127.0.0.1:8750"
    password: str | None = Field(default=None, repr=False)
    hosts: Annotated[list[str], ONE_OR_MORE] = []
    """Further names under which the page may be reached, as through a proxy."""


class Broker(_Table):
    url: str = Field(repr=False)
    prefix: _Name = "pedhog"


class Occupancy(_Table):
    lines: Annotated[list[str], ONE_OR_MORE, Field(min_length=1)]
    """Each as CAMERA.LINE."""
    reset: Annotated[time, BeforeValidator(_time_of_day)] = time(3)
    capacity: int | None = Field(default=None, ge=1, le=1_000_000)


class Site(_Table):
    store: Path = Path("counts.db")
    timezone: ZoneInfo | None = None
    """Default: this machine's."""
    keep_days: int | None = Field(default=None, ge=1, le=100_000)
    web: Web = Web()
    mqtt: Broker | None = None
    cameras: dict[_Name, Camera] = Field(min_length=1)
    occupancy: dict[_Name, Occupancy] = {}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for name, camera in self.cameras.items():
            inputs = camera.source if isinstance(camera.source, list) else [camera.source]
            if not inputs or not all(isinstance(each, str) and each for each in inputs):
                raise ValueError(f"cameras.{name}.source: it must name a URL, camera:N or a video")
            if not isinstance(camera.model, str):
                raise ValueError(f"cameras.{name}.model: it must name a file")
            if camera.name not in (None, name):
                raise ValueError(f"cameras.{name}.name: a camera has the name of its table")
        lines = [f"{name}.{line}" for name, camera in self.cameras.items() for line in camera.lines]
        for name, area in self.occupancy.items():
            if unknown := [line for line in area.lines if line not in lines]:
                known = f"the lines are {', '.join(lines)}" if lines else "no camera has one"
                raise ValueError(f"occupancy.{name}.lines: {unknown[0]!r} is no line; {known}")
        return self


def read_site(path: Path, text: str | None = None, *, unused: Collection[str] = ()) -> Site:
    """The file, or a `text` that is to replace it. Variables may be unset in `unused` keys."""
    try:
        table = tomllib.loads(read_text(path) if text is None else text)
        site = Site.model_validate(_expanded(table, (), unused))
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
        why = re.sub(r"(?<![\w-])--(?=[a-z])", "", cause_of(problem))  # a key has no dashes
        why = f"it {why}" if re.match("must|is missing", why) else why
        raise OptionError(": ".join(filter(None, (str(path), key, why)))) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = "; write a Windows path in 'single quotes'" * ("\\" in str(error))
        raise OptionError(f"{path}: not valid TOML: {error}{advice}") from None
    except OptionError as error:
        raise OptionError(f"{path}: {error}") from None
    cameras = {name: _placed(site, name, path.parent) for name in site.cameras}
    return site.model_copy(update={"store": path.parent / site.store, "cameras": cameras})


def cameras_of(
    options: CameraOptions, source: object, site: Path | None, unused: Collection[str]
) -> tuple[list[Camera], ZoneInfo | None]:
    """The camera at `source`, or those of a site with these options, and the time zone."""
    given = {key: value for key, value in options.given.items() if key != "learn"}
    if options.learn is False or "model" in given or options.camera == "moving":
        options.refuse_with("--no-learn, --model or --camera moving", "from_motion")
        given["learn"] = False
    if site is None:
        if options.min_stay and not options.zones:
            raise OptionError("--min-stay is for visits, so it needs a --zone")
        return [Camera.of(source=source, learn=True).model_copy(update=given)], None
    if options.lines or options.zones or options.ignore:
        raise OptionError("with --site, lines, zones and ignored areas belong in the site file")
    given = {key: value for key, value in given.items() if value not in ([], {})}
    found, cameras = read_site(site, unused=unused), []
    for camera in found.cameras.values():
        stand_in = {"model": defaults.MODEL} if camera.model_to_learn and "learn" in given else {}
        cameras.append(camera.model_copy(update=stand_in | given))
    return list(map(Camera.check_times, cameras)), found.timezone  # type: ignore[call-overload]


def _placed(site: Site, name: str, folder: Path) -> Camera:
    """The camera with its name, and its paths from the site file's folder."""

    def placed(text: str) -> str:
        text = text.strip()
        is_live = URL.match(text) or WEBCAM.fullmatch(text) or text == STDIN
        return text if is_live else os.path.join(folder, text).removeprefix(f".{os.sep}")  # noqa: PTH118 (it keeps //)

    camera = site.cameras[name]
    source, model = camera.source, camera.model
    source = placed(source) if isinstance(source, str) else list(map(placed, source))
    has_model = "model" in camera.model_fields_set
    learn = not has_model and camera.camera != "moving" if camera.learn is None else camera.learn
    if learn and not has_model:
        model = _learned_model(name, site.cameras, folder)
    model = model.lower() if model.lower() in BUNDLED else str(folder / model)
    own = {"name": name, "source": source, "model": model, "learn": learn and model not in BUNDLED}
    return camera.model_copy(update=own)


def _learned_model(name: str, names: Collection[str], folder: Path) -> str:
    """NAME.npz, or with a checksum where another name could lead to the same file."""

    def plain(name: str) -> str:
        return re.sub(r"[^\w-]", "_", name)

    usual, own = f"{plain(name)}.npz", f"{plain(name)}-{zlib.crc32(name.encode()):08x}.npz"
    files = {path.name for path in folder.glob("*.npz")}  # in their own case, on any disk
    if own in files:
        return own
    if usual in files:  # it goes to the camera whose name it bears, or else to the first
        alike = [each for each in names if plain(each) == plain(name)]
        return usual if name == min(alike, key=lambda each: each != plain(each)) else own
    is_alone = sum(each.casefold() == name.casefold() for each in names) == 1
    return usual if is_alone and name == plain(name) else own


def _expanded(value: Any, keys: tuple[str, ...], unused: Collection[str]) -> Any:
    """With each ${NAME} taken from the environment. In a URL's login, it is escaped."""
    if isinstance(value, dict):
        return {key: _expanded(each, (*keys, key), unused) for key, each in value.items()}
    if isinstance(value, list):
        return [_expanded(each, keys, unused) for each in value]
    if not isinstance(value, str):
        return value
    key, login = ".".join(keys), _LOGIN.match(value)
    if "${" in _VARIABLE.sub("", value):
        raise OptionError(f"{key}: a variable must be written ${{NAME}}, with nothing but its name")

    def variable(found: re.Match[str]) -> str:
        if (text := os.environ.get(found[1])) is None:
            if any(fnmatch(_key(key), f"{pattern}*") for pattern in unused):
                return found[0]
            raise OptionError(f"{key}: the environment variable {found[1]} is not set")
        hiding.remember(text, found[0])
        is_in_login = login and found.end() < login.end()
        return quote(os.fsencode(text), safe="") if is_in_login else text

    expanded = _VARIABLE.sub(variable, value)
    if password := _PASSWORD.match(expanded):
        hiding.remember(password[1])
    if expanded == value:
        return value
    is_path = _key(keys[-1]) in ("store", "source", "model")
    hiding.remember(expanded, mistyped_name(value), is_path=is_path)
    return Typed(expanded)


def _key(key: str) -> str:
    return key.lower().replace("-", "_")
