"""The HTTP server, and who gets in: whoever has the password, and no other website."""

import asyncio
import ipaddress
import secrets
import socket
import threading
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from detector.base.errors import OptionError, PedhogError, cause
from detector.counting.site import Web

MOST_CONNECTIONS = 100
"""One more closes the one that has kept us waiting for longest, so that the owner still gets in."""
REQUEST_SECONDS = 10.0
"""For a request's headers and body, from the connection's start or its last answer."""
_BACKLOG = 32  # so many connections are accepted at once, before any is closed
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Connection(H11Protocol):
    """Uvicorn alone waits for a request for ever, so visitors could use up our open files."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait()
        ours = [each for each in self.connections if isinstance(each, _Connection)]
        if len(alive := [each for each in ours if not each._timer.cancelled()]) > MOST_CONNECTIONS:
            min(alive, key=lambda each: (each._is_answering, each._timer.when()))._drop()

    def on_response_complete(self) -> None:
        if not self._timer.cancelled():
            self._timer.cancel()
            self._wait()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    @property
    def _is_answering(self) -> bool:
        """Whether the visitor waits for us, and not we for the visitor."""
        is_asked = self.cycle and not (self.cycle.more_body or self.cycle.response_complete)
        return bool(is_asked) and not self.flow.write_paused

    def _wait(self) -> None:
        self._timer = self.loop.call_later(REQUEST_SECONDS, self._expire)

    def _expire(self) -> None:
        if not (self._is_answering or self.transport.get_write_buffer_size()):
            self._drop()
        else:
            self._wait()

    def _drop(self) -> None:
        self._timer.cancel()
        self.transport.abort()


class Guard:
    def __init__(self, app: ASGIApp, web: Web) -> None:
        self._app, self._password = app, web.password
        self._proxies = {_host(name) for name in web.hosts}
        machine = socket.gethostname().lower()
        self._names = {machine, f"{machine}.local", _host(web.listen), *self._proxies}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"])
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, path: str) -> Response | None:
        if not self._is_our_name(_host(headers.get("host", ""))):
            return PlainTextResponse("This host name is unknown; add it to web.hosts.", 403)
        # An image's request has no Origin. A link from elsewhere may still lead to a page.
        is_link = headers.get("sec-fetch-mode") == "navigate" and path in ("/", "/report")
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if is_foreign or not self._is_our_origin(headers):
            return PlainTextResponse("Requests from other websites are refused.", 403)
        if self._password and not secrets.compare_digest(
            _given_password(headers), self._password.encode()
        ):
            # A browser would prompt for each request of an open page, which asks once by itself.
            challenge = {"WWW-Authenticate": 'Basic realm="pedhog", charset="UTF-8"'}
            asking = None if headers.get("x-requested-with") == "pedhog" else challenge
            return PlainTextResponse("Give the password, with any user name.", 401, asking)
        return None

    def _is_our_name(self, host: str) -> bool:
        """Another site can make its own name lead here, but cannot pass for an address."""
        if _is_loopback(host):
            return True
        return bool(self._password and host) and (host in self._names or bool(_address(host)))

    def _is_our_origin(self, headers: Headers) -> bool:
        if "origin" not in headers:
            return True
        origin = headers["origin"].partition("://")[2].lower()
        return origin == headers["host"].lower() or _host(origin) in self._proxies - {""}


def listening_address(web: Web) -> tuple[str, int]:
    """Refuses one that other machines could reach without a password."""
    try:
        parts = urlsplit(f"//{web.listen.strip()}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or port is None:
        raise OptionError(f"web.listen: it must be like 127.0.0.1:8750, not {web.listen!r}")
    if not web.password and not _is_loopback(host):
        raise OptionError(f"web.listen: other machines can reach {host}, so set web.password")
    if not web.password and web.hosts:
        raise OptionError("web.hosts: a proxy lets other machines in, so set web.password")
    return host, port


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        why = cause(error).partition(" (while")[0]
        raise PedhogError(f"cannot listen on {host}:{port}: {why}; see web.listen") from None


@contextmanager
def web_server(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        http=_Connection,
        backlog=_BACKLOG,
        log_config=None,
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)


def _host(text: str) -> str:
    """Without its port."""
    try:
        return urlsplit(f"//{text}").hostname or ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _given_password(headers: Headers) -> bytes:
    scheme, _, login = headers.get("authorization", "").partition(" ")
    try:
        return b64decode(login).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
