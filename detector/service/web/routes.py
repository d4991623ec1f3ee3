"""The page, and the routes behind it."""

import sqlite3
from collections.abc import Container
from typing import TYPE_CHECKING, Any, TypeVar

import pydantic
from prometheus_client import generate_latest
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
from detector.service.store.report import counts_json, counts_page, week_charts
from detector.service.store.store import is_damage
from detector.service.web.editing import Drawing
from detector.service.web.guard import Guard
from detector.service.web.metrics import Metrics

if TYPE_CHECKING:
    from detector.service.run import Service

LARGEST_REQUEST = 2**16

Body = TypeVar("Body", bound=pydantic.BaseModel)


class _Correction(pydantic.BaseModel, extra="forbid", strict=True):
    people: int = pydantic.Field(ge=0, le=1_000_000)


def web_app(service: "Service") -> ASGIApp:
    ledger, store = service.ledger, service.ledger.store

    def page(request: Request) -> Response:
        return HTMLResponse(render("service/web/page.html", state=_shown(ledger.state())))

    def report(request: Request) -> Response:
        return HTMLResponse(counts_page(store.path, *_query(request, "from", "to", "hours")))

    def health(request: Request) -> Response:
        reasons = _shown(ledger.troubles())
        return JSONResponse({"ok": not reasons, "reasons": reasons}, 503 if reasons else 200)

    def metrics(request: Request) -> Response:
        return Response(generate_latest(Metrics(ledger)), media_type="text/plain; version=0.0.4")

    def counts(request: Request) -> Response:
        return JSONResponse(counts_json(store.path, *_query(request, "from", "to", "interval")))

    def picture(request: Request) -> Response:
        jpeg = service.photo(_name(request, ledger.site.cameras))
        return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=204)

    async def shapes(request: Request) -> Response:
        name, drawing = _name(request, ledger.site.cameras), await _body(request, Drawing)
        await run_in_threadpool(service.reshape, name, drawing)
        return JSONResponse(_shown(ledger.state()))

    async def occupancy(request: Request) -> Response:
        name, correction = _name(request, ledger.site.occupancy), await _body(request, _Correction)
        await run_in_threadpool(ledger.correct, name, correction.people)
        return JSONResponse(_shown(ledger.state()))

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
        Route("/api/state", lambda request: JSONResponse(_shown(ledger.state()))),
        Route("/api/week", lambda request: HTMLResponse(week_charts(store.path))),
        Route("/api/picture/{name:path}", picture),
        Route("/api/shapes/{name:path}", shapes, methods=["PUT"]),
        Route("/api/occupancy/{name:path}", occupancy, methods=["PUT"]),
    ]
    handlers = dict.fromkeys((PedhogError, ClientDisconnect), failed)
    return Guard(Starlette(routes=routes, exception_handlers=handlers), ledger.site.web)


def _shown(value: Any) -> Any:
    """Without secrets. The names of cameras and shapes never come from one, and stay whole."""
    if isinstance(value, dict):
        return {k: each if k in ("name", "kind") else _shown(each) for k, each in value.items()}
    if isinstance(value, list):
        return [_shown(each) for each in value]
    return without_secrets(value) if isinstance(value, str) else value


def _name(request: Request, known: Container[str]) -> str:
    if (name := request.path_params["name"]) not in known:
        raise HTTPException(404, "The site file has no such name.")
    return name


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
