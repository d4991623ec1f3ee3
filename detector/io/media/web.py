"""Requests to web servers. A password goes only to its own server, and only once a request."""

import re
import ssl
import string
from base64 import b64encode
from functools import cache
from http.client import HTTPException, HTTPResponse, responses
from http.cookiejar import CookieJar
from urllib import request
from urllib.error import URLError
from urllib.parse import SplitResult, quote, unquote, unquote_to_bytes, urljoin, urlsplit

from detector.io.media.certificates import distrust, tls_context
from detector.io.media.decoding import VideoError
from detector.io.media.logins import Refused
from detector.io.media.urls import split_url

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 8


def is_on_the_web(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


class Client:
    """Fetches one address, as often as it is asked to."""

    def __init__(self, address: str, timeout: float) -> None:
        url = split_url(address)
        self._url = url._replace(netloc=url.netloc.rpartition("@")[2])
        self._user, self._password = url.username, url.password or ""
        self._timeout, self._cookies = timeout, CookieJar()
        self._opener = cache(self._new_opener)  # loading the authorities takes a while
        self._challenge: str | None = None
        """How the server last asked for the login."""
        self._passwords = request.HTTPPasswordMgr()
        self._digest = request.HTTPDigestAuthHandler(self._passwords)

    def get(self, headers: dict[str, str] | None = None) -> HTTPResponse:
        """The response's `url` is where redirects led, with the login if that may go there."""
        url, is_challenged = self._url, False
        for _ in range(_MOST_REDIRECTS):
            response = self._ask(url, headers or {})
            status, location = response.status, response.getheader("Location")
            if status < 300:
                if self._takes_login(url):
                    url = url._replace(netloc=f"{self._user}:{self._password}@{url.netloc}")
                response.url = url.geturl()
                return response
            response.close()
            if status in _REDIRECTS and location:
                url = urlsplit(urljoin(url.geturl(), location))
                if url.username or not is_on_the_web(url.geturl()):
                    raise VideoError("it redirects to an address that is not a plain web address")
            elif status == 401 and self._takes_login(url) and not is_challenged:
                earlier, self._challenge, is_challenged = self._challenge, _asked(response), True
                if self._challenge == earlier:
                    raise Refused(status)
            elif status in (401, 403):
                raise Refused(status)
            else:
                raise VideoError(
                    f"the server answered {status} {responses.get(status, '')}".strip()
                )
        raise VideoError("it redirects too often")

    def _ask(self, url: SplitResult, headers: dict[str, str]) -> HTTPResponse:
        try:
            question = request.Request(quote(url.geturl(), string.punctuation), headers=headers)
            if self._challenge and self._takes_login(url):
                question.add_header("Authorization", self._login(question, self._challenge))
            opener = self._opener(f"{url.scheme}://{url.netloc}")
            return opener.open(question, timeout=self._timeout)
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
