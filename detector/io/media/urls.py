"""Take a URL apart, and show it without passwords, tokens and signatures."""

import re
from urllib.parse import SplitResult, quote, urlsplit

from detector.base.errors import OptionError
from detector.base.hiding import HIDDEN, without_secrets

_PARTS = re.compile(r"([^/]*//)(?:([^/?#]*)@)?([^/?#]*)(.*)", re.DOTALL)
_NO_USER_NAME = re.compile(r"(\d+(\.\d+){3}|\[[\da-f:.]+\]|localhost)(:\d+)?", re.IGNORECASE)
_ESCAPE = "in a password, write # as %23, / as %2F and ? as %3F; after the host, write @ as %40"

_SECRET_KEY = (
    r"(?:pas|pw|psw|token|key|secret|auth|jwt|signature|credential|session|hmac|ticket|cookie)\w*"
    r"|(?<![a-z])(?:sig|sign|sid|psk|pin|otp|code|hash|md5|policy|bearer|hdnts|hdnea|hdntl)"
)
# People do not escape a secret, so it runs to the next &. Some recorders put their fields in the
# path instead, as in /user=ann_password=sesame_channel=1_stream=0.sdp.
_VALUE = r".*?(?=&|\Z|[_;,/?](?:channel|chn?|cam|camera|stream|subtype|profile)(?:=|s?/?\d+\Z))"
_FIELD = re.compile(rf"((?:{_SECRET_KEY})(?:=|%3D)){_VALUE}", re.IGNORECASE | re.DOTALL)
_FIELD_WITH_HASH = re.compile(r"(?:pas|pw|psw)\w*=[^&]*#", re.IGNORECASE)  # the web cuts it there
_SRT_STREAM = re.compile(r"^(srt://.*?streamid=)[^&]*", re.IGNORECASE)
# Up to the last @, because people do not escape the @, / or # in a password.
_LOGIN = re.compile(r"(://+)([^:/]*):.*@", re.DOTALL)
_MISTYPED_LOGIN = re.compile(
    r"^((?:\w:[\\/])?+.*?(?::/*|\b(?:rt[sm]ps?|https?|srt)/+)).*@", re.IGNORECASE | re.DOTALL
)
_NO_PORT = re.compile(r"^(\w+:/+[^:/@\[]*:)(?!\d*(?:[/?#]|\Z))[^@]*\Z")  # the @ was forgotten
_LONE_TOKEN = re.compile(r"(?<=://)[^:/?]*@(?!.*:\*\*\*@)")
_ESCAPED_LOGIN = re.compile(r"(%3A%2F%2F)[^&]*(?=%40)", re.IGNORECASE)
_WEB_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")


def split_url(url: str) -> SplitResult:
    """Refuses one whose password could be taken for a host, or be sent to the wrong one."""
    parts = _PARTS.fullmatch(url.strip())
    if not parts:
        raise OptionError("a URL must be like SCHEME://USER:PASSWORD@HOST:PORT")
    scheme, login, host, rest = parts.groups("")
    own = re.split(r"=\w+://", rest)[0]  # a field may hold another URL
    is_cut = "@" in own and ":" in login + host + own.rpartition("@")[0]
    is_field_cut = scheme.lower().startswith("http") and _FIELD_WITH_HASH.search(rest)
    if is_field_cut or (is_cut and not _NO_USER_NAME.fullmatch(host)):
        raise OptionError(f"it is unclear where its password ends: {_ESCAPE}")
    login = quote(login, safe="%:", errors="surrogateescape") + "@" * bool(login)
    try:
        split = urlsplit(scheme + login + host + rest)
        _ = split.port
    except ValueError:
        raise OptionError("its host or port is wrong; write USER:PASSWORD@HOST:PORT") from None
    return split


def host_of(url: str) -> str:
    """As it is typed in a URL, so an IPv6 address keeps its brackets."""
    parts = _PARTS.fullmatch(url)
    return re.sub(r":\d*\Z", "", parts[3]).lower() if parts else ""


def without_password(url: str) -> str:
    url = without_secrets(url)
    url = _LOGIN.sub(lambda login: f"{login[1]}{_unless_random(login[2], 16)}:{HIDDEN}@", url)
    url = _LONE_TOKEN.sub(f"{HIDDEN}@", url)
    for secret in (_NO_PORT, _ESCAPED_LOGIN, _SRT_STREAM, _FIELD):
        url = secret.sub(rf"\1{HIDDEN}", url)
    url = _WEB_TOKEN.sub(HIDDEN, url)
    # No list of keys is complete, so a field and a part of the path are also judged by their look.
    url = re.sub(r"(?<==)[^&]+", lambda value: _unless_random(value[0], 20), url)
    if parts := _PARTS.fullmatch(url):
        path = re.sub(r"(?a)(?<![\w%=-])[\w-]{16,}", lambda word: _unless_key(word[0]), parts[4])
        return url[: parts.start(4)] + path
    return url


def mistyped_name(text: str) -> str:
    """What to call an input that is neither a file nor a sound URL, and may be meant as either."""
    name = _MISTYPED_LOGIN.sub(rf"\1{HIDDEN}@", without_secrets(text))
    return without_password(name) if re.search(r"\w\w:|\?.*=", name) else name


def _unless_random(text: str, length: int) -> str:
    """Words and dates do not have so many letters and digits in a row."""
    runs = re.findall(rf"[A-Za-z0-9+%]{{{length},}}", text)
    return HIDDEN if any(not (run.isalpha() or run.isdigit()) for run in runs) else text


def _unless_key(word: str) -> str:
    """A key may also hold - and _, or no digit. It then shows by how often its characters turn."""
    undated = re.sub(r"\d{8}T\d{6}Z?", "-", word)
    turns = re.findall(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])", undated)
    is_key = 4 * len(turns) >= len(word) or _unless_random(undated, 16) == HIDDEN
    return HIDDEN if is_key else word
