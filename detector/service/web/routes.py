"""The page, and the routes behind it."""

import sqlite3
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar

import pydantic
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from detector.base.errors import OptionError, PedhogError
from detector.base.hiding import without_secrets
from detector.pictures.pages.rendering import render
from detector.service.checking import Checks, Crossing
from detector.service.messages import Answer, Photo, Word
from detector.service.state import SiteState
from detector.service.store.counts import read_counts
from detector.service.store.database import is_damage
from detector.service.store.report import as_page, counts_json, week_charts
from detector.service.web.editing import Drawing
from detector.service.web.server import Guard

LARGEST_REQUEST = 2**16  # a body may have so many bytes
Body = TypeVar("Body", bound=pydantic.BaseModel)


class _People(pydantic.BaseModel, extra="forbid", strict=True):
    people: int = pydantic.Field(ge=0, le=1_000_000)


class _Answer(pydantic.BaseModel, extra="forbid", strict=True):
    answer: Word


class _Line(pydantic.BaseModel, extra="forbid", strict=True):
    line: str


class _Step(pydantic.BaseModel, extra="forbid", strict=True, allow_inf_nan=False):
    """What the owner does next with a check."""

    step: Literal["stop", "compare", "delete"]
    taps: list[Crossing] = pydantic.Field([], max_length=2000)
    watched: float = 0


def web_app(
    state: SiteState,
    checks: Checks,
    photo: Callable[[Photo], bytes],
    reshape: Callable[[str, Drawing], None],
    answer: Callable[[Answer], None],
) -> ASGIApp:
    store = state.store

    def shown() -> dict[str, Any]:
        return _shown(state.for_page()) | {"checks": checks.for_page()}

    def page(request: Request) -> Response:
        return HTMLResponse(render("service/web/page.html", state=shown()))

    def report(request: Request) -> Response:
        first, last, hours = _query(request, "from", "to", "hours")
        return HTMLResponse(as_page(read_counts(store.path, first, last, hours)))

    def health(request: Request) -> Response:
        reasons = _shown(state.troubles())
        return JSONResponse({"ok": not reasons, "reasons": reasons}, 503 if reasons else 200)

    def metrics(request: Request) -> Response:
        return Response(generate_latest(_Metrics(state)), media_type="text/plain; version=0.0.4")

    def counts(request: Request) -> Response:
        return JSONResponse(counts_json(store.path, *_query(request, "from", "to", "interval")))

    def named(request: Request) -> Any:
        """The camera, occupancy or check that the path names."""
        ((kind, name),) = request.path_params.items()
        if kind != "check" and name not in getattr(state.site, kind):
            raise HTTPException(404, "The site file has no such name.")
        return name

    def picture(request: Request) -> Response:
        subject = request.query_params.get("of", "")
        jpeg = photo(Photo(named(request), subject if subject in ("question", "learned") else ""))
        return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=204)

    def change(path: str, form: type[Body], make: Callable[[Any, Body], None]) -> Route:
        """It makes a change to what the path names, and answers with the page's new state."""

        async def endpoint(request: Request) -> Response:
            await run_in_threadpool(make, named(request), await _body(request, form))
            return JSONResponse(await run_in_threadpool(shown))

        return Route(f"/api/{path}", endpoint, methods=["PUT"])

    def take_step(check_id: int, body: _Step) -> None:
        with checks.using(check_id) as check:
            if body.step == "compare":
                check.compare(body.taps, body.watched)
            elif body.step == "stop":
                check.end()
            else:
                checks.delete(lambda each: each is check)

    def footage(request: Request) -> Response:
        with checks.using(request.path_params["check"]) as check:
            if (index := request.path_params.get("index")) is None:
                return JSONResponse(check.for_player())
            return Response(check.footage.jpeg(index), media_type="image/jpeg")

    def failed(request: Request, error: Exception) -> Response:
        if isinstance(error.__cause__, sqlite3.Error) and is_damage(error.__cause__):
            store.notice(error.__cause__)
        return PlainTextResponse(str(error), 400 if isinstance(error, OptionError) else 503)

    routes = [
        Route("/", page),
        Route("/report", report),
        Route("/healthz", health),
        Route("/metrics", metrics),
        Route("/api/counts", counts),
        Route("/api/state", lambda request: JSONResponse(shown())),
        Route("/api/week", lambda request: HTMLResponse(week_charts(store.path))),
        Route("/api/picture/{cameras:path}", picture),
        Route("/api/footage/{check:int}", footage),
        Route("/api/footage/{check:int}/{index:int}", footage),
        change("shapes/{cameras:path}", Drawing, reshape),
        change("answer/{cameras:path}", _Answer, lambda name, it: answer(Answer(name, it.answer))),
        change("occupancy/{occupancy:path}", _People, lambda n, it: state.correct(n, it.people)),
        change("record/{cameras:path}", _Line, lambda name, it: checks.begin(name, it.line)),
        change("check/{check:int}", _Step, take_step),
    ]
    handlers = dict.fromkeys((PedhogError, ClientDisconnect), failed)
    return Guard(Starlette(routes=routes, exception_handlers=handlers), state.site.web)


class _Metrics(Collector):
    """The figures for Prometheus."""

    def __init__(self, state: SiteState) -> None:
        self._state = state

    def collect(self) -> Iterator[Metric]:
        state, gauge, counter = self._state, GaugeMetricFamily, CounterMetricFamily
        camera, zone, line = ["camera"], ["camera", "zone"], ["camera", "line", "direction"]
        observed = gauge("pedhog_camera_observed", "1 while it is counted.", labels=camera)
        doubtful = gauge("pedhog_camera_doubtful", "1 while it is in doubt.", labels=camera)
        frames = counter("pedhog_frames", "Frames tracked since the start.", labels=camera)
        late = counter("pedhog_late_frames", "Frames skipped to keep up.", labels=camera)
        for name, each in state.cameras.items():
            observed.add_metric([name], state.is_observed(name))
            doubtful.add_metric([name], bool(each.doubt))
            frames.add_metric([name], each.frames)
            late.add_metric([name], each.late)
        crossings = counter("pedhog_crossings", "Crossings since midnight.", labels=line)
        visits = counter("pedhog_visits", "Visits since midnight.", labels=zone)
        present = gauge("pedhog_zone_people", "People in a zone.", labels=zone)
        for (source, kind, name), totals in state.totals.items():
            for key, value in totals.items():
                if kind == "line":
                    crossings.add_metric([source, name, key], value)
                else:
                    (present if key == "now" else visits).add_metric([source, name], value)
        inside = gauge("pedhog_occupancy", "People inside.", labels=["name"])
        unsure = gauge("pedhog_occupancy_doubtful", "1 while it is in doubt.", labels=["name"])
        for name, people, _, doubt in state.rooms():
            unsure.add_metric([name], bool(doubt))
            if people is not None:
                inside.add_metric([name], people)
        yield from (observed, doubtful, frames, late, crossings, visits, present, inside, unsure)
        yield gauge("pedhog_store_ok", "1 while it can be written.", not state.store.trouble)
        yield gauge("pedhog_clock_ok", "1 while it is trusted.", not state.clock.trouble)
        if state.mqtt:
            yield gauge("pedhog_mqtt_connected", "1 while it is.", not state.mqtt.trouble)


def _shown(value: Any) -> Any:
    """Without secrets. The names of cameras and shapes never come from one, and stay whole."""
    if isinstance(value, dict):
        return {k: each if k in ("name", "kind") else _shown(each) for k, each in value.items()}
    if isinstance(value, list):
        return [_shown(each) for each in value]
    return without_secrets(value) if isinstance(value, str) else value


def _query(request: Request, *keys: str) -> list[str | None]:
    if unknown := request.query_params.keys() - set(keys):
        raise OptionError(f"{min(unknown)!r} is unknown; use {', '.join(keys)}")
    return [request.query_params.get(key) or None for key in keys]


async def _body(request: Request, form: type[Body]) -> Body:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LARGEST_REQUEST:
            raise HTTPException(413, f"A request may have at most {LARGEST_REQUEST:,} bytes.")
    try:
        return form.model_validate_json(body)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        raise OptionError(": ".join(map(str, (*problem["loc"], problem["msg"])))) from None
