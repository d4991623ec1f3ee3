"""Who gets in: whoever has the password, and no other website through a visitor's browser."""

import ipaddress
import secrets
import socket
from base64 import b64decode
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from detector.base.errors import OptionError
from detector.counting.site import Web

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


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
            asking = {"WWW-Authenticate": 'Basic realm="pedhog", charset="UTF-8"'}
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
