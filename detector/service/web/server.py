"""The HTTP server under the page. Its limits keep visitors from using up our open files."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from detector.base.errors import PedhogError, cause

MOST_CONNECTIONS = 100
"""One more closes the one that has kept us waiting for longest, so that the owner still gets in."""
REQUEST_SECONDS = 10.0
"""For a request's headers and body, from the connection's start or its last answer."""
_BACKLOG = 32  # connections that are accepted at once, before any is closed


class _Connection(H11Protocol):
    """Uvicorn by itself waits for the rest of a request for ever."""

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
