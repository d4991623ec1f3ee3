"""Reaching a server: web requests, whose certificate to trust, and how often to try a login."""

import os
import re
import ssl
import string
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.client import HTTPException, HTTPResponse, responses
from http.cookiejar import CookieJar
from pathlib import Path
from urllib import request
from urllib.error import URLError
from urllib.parse import SplitResult, quote, unquote, unquote_to_bytes, urljoin, urlsplit

import av

from detector.io.media.decoding import VideoError
from detector.io.media.inputs import host_of, split_url

TIMEOUT_SECONDS = 10.0  # a source that sends nothing for so long is lost
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 8  # a request follows so many

UNVERIFIED = "PEDHOG_UNVERIFIED_HOSTS"
_DEBIAN_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")

LOGIN_PAUSES = (30.0, 300.0, 900.0)
"""Seconds after a first, second and any further refusal. Cameras lock after five to seven."""
_REASONS = {
    401: "the user name or password is wrong or missing (401 Unauthorized)",
    403: "access is denied, or the account is locked (403 Forbidden)",
}

_refusals: dict[str, tuple[int, float, int]] = {}
"""Each address's status, next try and count. They outlast a run, as `serve` starts runs anew."""


def is_on_the_web(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


class Client:
    """Fetches one web address. A password goes only to its own server, and only once a request."""

    def __init__(self, address: str) -> None:
        url = split_url(address)
        self._url = url._replace(netloc=url.netloc.rpartition("@")[2])
        self._user, self._password = url.username, url.password or ""
        self._cookies = CookieJar()
        self._opener = cache(self._new_opener)  # loading the authorities takes a while
        self._challenge: str | None = None
        """How the server last asked for the login."""
        self._passwords = request.HTTPPasswordMgr()
        self._digest = request.HTTPDigestAuthHandler(self._passwords)

    def get(self, headers: dict[str, str] | None = None) -> HTTPResponse:
        """The response's `url` is where redirects led, with the login if that may go there."""
        url, is_challenged = self._url, False
        for _ in range(_MOST_REDIRECTS):
            response, location = self._ask(url, headers or {})
            if (status := response.status) < 300:
                if self._takes_login(url):
                    url = url._replace(netloc=f"{self._user}:{self._password}@{url.netloc}")
                response.url = url.geturl()
                return response
            response.close()
            if status in _REDIRECTS:
                url = location
                if url.username or not is_on_the_web(url.geturl()):
                    raise VideoError("it redirects to an address that is not a plain web address")
            elif status == 401 and self._takes_login(url) and not is_challenged:
                earlier, self._challenge, is_challenged = self._challenge, _asked(response), True
                if self._challenge == earlier:
                    raise Refused(status)
            elif status in (401, 403):
                raise Refused(status)
            else:
                name = responses.get(status, "")
                raise VideoError(f"the server answered {status} {name}".strip())
        raise VideoError("it redirects too often")

    def _ask(self, url: SplitResult, headers: dict[str, str]) -> tuple[HTTPResponse, SplitResult]:
        """The answer, and the address that it points to."""
        try:
            question = request.Request(quote(url.geturl(), string.punctuation), headers=headers)
            if self._challenge and self._takes_login(url):
                question.add_header("Authorization", self._login(question, self._challenge))
            opener = self._opener(f"{url.scheme}://{url.netloc}")
            response = opener.open(question, timeout=TIMEOUT_SECONDS)
            return response, urlsplit(urljoin(url.geturl(), response.getheader("Location")))
        except URLError as error:
            if isinstance(error.reason, ssl.SSLCertVerificationError):
                raise VideoError(distrust(url.geturl(), error.reason.verify_message)) from None
            raise error.reason if isinstance(error.reason, OSError) else error from None
        except (HTTPException, ValueError, IndexError):  # their text may quote the address
            raise VideoError("it gave no valid HTTP answer") from None

    def _new_opener(self, server: str) -> request.OpenerDirector:
        """Without urllib's handlers of errors, which would try a wrong password six times."""
        opener, is_tls = request.OpenerDirector(), server.startswith("https")
        opener.addheaders = [("User-Agent", "pedhog"), ("Accept", "*/*")]
        opener.add_handler(request.ProxyHandler())
        opener.add_handler(request.HTTPCookieProcessor(self._cookies))
        opener.add_handler(request.HTTPHandler())
        if is_tls:
            opener.add_handler(request.HTTPSHandler(context=tls_context(server)))
        return opener

    def _takes_login(self, url: SplitResult) -> bool:
        """A redirect may lead to the same host's TLS port, but to no other server."""
        own = self._url
        is_upgrade = (own.scheme, url.scheme, url.hostname) == ("http", "https", own.hostname)
        return self._user is not None and (url[:2] == own[:2] or is_upgrade)

    def _login(self, question: request.Request, challenge: str) -> str:
        if challenge == "Basic":
            return "Basic " + b64encode(unquote_to_bytes(f"{self._user}:{self._password}")).decode()
        fields = request.parse_keqv_list(request.parse_http_list(challenge))
        fields |= {"algorithm": "MD5"} | ({"qop": "auth"} if "qop" in fields else {})
        user, password = unquote(self._user or ""), unquote(self._password)
        self._passwords.add_password(fields.get("realm", ""), question.full_url, user, password)
        return f"Digest {self._digest.get_authorization(question, fields)}"


def _asked(response: HTTPResponse) -> str:
    """The fields of a Digest challenge, or else "Basic"."""
    offers = response.headers.get_all("WWW-Authenticate", ["Basic"])
    for offer in offers:
        digest = re.search(r"(?i)\bdigest\s+(.*?)(,\s*basic\s.*)?$", offer)
        if digest and not re.search(r'(?i)algorithm="?(sha|md5-sess)', offer):
            return digest[1]
    if not any("basic" in offer.lower() for offer in offers):
        raise VideoError("it asks for a kind of login other than Basic or Digest with MD5")
    return "Basic"


def tls_options(url: str) -> dict[str, str]:
    """For FFmpeg, which before PyAV 19 verifies only if it is asked to."""
    if _is_unverified(url):
        return {"tls_verify": "0"}
    bundle = _bundle()
    return {"tls_verify": "1"} | ({"ca_file": bundle} if bundle else {})


def tls_context(url: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=_bundle(), capath=os.environ.get("SSL_CERT_DIR"))
    # As FFmpeg does, accept the plain certificates and the older ciphers that cameras have.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.set_ciphers("DEFAULT")
    if _is_unverified(url):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
    return context


def distrust(url: str, complaint: str) -> str:
    """The cause and the remedy, from what a TLS library said as it refused a certificate."""
    anyway = f"{UNVERIFIED}={host_of(url)} to connect without a check"
    if "match" in complaint:
        return f"its certificate is for another name; use that name, or set {anyway}"
    return (
        "its certificate is self-signed, expired or from an unknown authority; "
        f"set SSL_CERT_FILE to a copy of it to trust it, or {anyway}"
    )


def _bundle() -> str | None:
    """PyAV's wheels look only where Red Hat keeps the authorities. Python heeds SSL_CERT_FILE."""
    bundle = ssl.get_default_verify_paths().cafile or _DEBIAN_BUNDLE
    return str(bundle) if Path(bundle).is_file() else None


def _is_unverified(url: str) -> bool:
    return host_of(url) in os.environ.get(UNVERIFIED, "").lower().replace(",", " ").split()


class Refused(VideoError):
    def __init__(self, status: int) -> None:
        super().__init__(_REASONS[status])
        self.status = status


@contextmanager
def trying_login(address: str) -> Iterator[None]:
    """Around a connection. Until its next try is due, the last refusal stands for the answer."""
    if seconds_to_wait(address):
        raise Refused(_refusals[address][0])
    try:
        yield
    except (Refused, av.HTTPUnauthorizedError, av.HTTPForbiddenError) as error:
        status = getattr(error, "status", 403 if isinstance(error, av.HTTPForbiddenError) else 401)
        count = _refusals[address][2] if address in _refusals else 0
        pause = LOGIN_PAUSES[min(count, len(LOGIN_PAUSES) - 1)]
        _refusals[address] = status, time.monotonic() + pause, count + 1
        raise Refused(status) from None


def seconds_to_wait(address: str) -> float:
    return max(0, _refusals[address][1] - time.monotonic()) if address in _refusals else 0


def forget_refusals(address: str) -> None:
    _refusals.pop(address, None)
