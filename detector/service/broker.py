"""One connection to an MQTT broker, which keeps its retained topics current."""

import logging
import ssl
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Self
from urllib.parse import SplitResult, unquote

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from detector.base.errors import OptionError, cause
from detector.base.hiding import HIDDEN, without_secrets
from detector.io.media.certificates import distrust, tls_context
from detector.io.media.urls import split_url

_log = logging.getLogger(__name__)

MOST_WAITING = 10_000
"""So many events wait for a broker that is down. The store has the rest."""
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE = 20  # seconds; the broker sends our last will after one and a half of them
_LONGEST_PAUSE = 10


class Connection:
    """No method waits for the network: paho's own thread connects and sends.

    The topic `status` says `offline` once the connection has ended, in whatever way.
    """

    def __init__(self, url: str, status: str, *, is_quiet: bool = False) -> None:
        parts = _split(url)
        host, port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
        shown = without_secrets(url).rpartition("@")[2].lower()
        self._host = HIDDEN if host not in shown else f"[{host}]" if ":" in host else host
        self.address = f"{self._host}:{port if not parts.port or f':{port}' in shown else HIDDEN}"
        self.status, self._is_quiet = status, is_quiet
        self.trouble: str | None = "connecting"
        self._is_tls, self._is_refused = parts.scheme == "mqtts", False
        self._retained: dict[str, str | None] = {status: "offline"}
        self._topics: list[str] = []
        self._lock = threading.RLock()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if self._is_tls:
            client.tls_set_context(tls_context(url))
        client.will_set(status, "offline", qos=1, retain=True)
        client.max_queued_messages_set(MOST_WAITING)
        client.reconnect_delay_set(1, _LONGEST_PAUSE)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_failure
        client.on_disconnect = self._on_disconnect
        self.listen(status, self._on_status)
        client.connect_async(host, port, _KEEPALIVE)

    def __enter__(self) -> Self:
        self._client.loop_start()
        return self

    def __exit__(self, *failure: object) -> None:
        self.retain({self.status: "offline"}, keep_others=True)
        self._client.on_disconnect = None
        if not self.trouble:
            with suppress(RuntimeError, ValueError):  # the will then says it
                last = self._client.publish(self.status, "offline", qos=1, retain=True)
                last.wait_for_publish(2)
        self._client.disconnect()

    def listen(self, topic: str, hear: Callable[[str, bytes], None]) -> None:
        def on_message(client: Client, _: Any, message: MQTTMessage) -> None:
            hear(message.topic, bytes(message.payload))

        self._topics.append(topic)
        self._client.message_callback_add(topic, on_message)

    def send(self, topic: str, payload: str) -> None:
        self._client.publish(topic, payload, qos=1)

    def retain(self, messages: Mapping[str, str | None], *, keep_others: bool = False) -> None:
        """These are now our topics. One without a message keeps its last."""
        # At QoS 0 paho keeps no old figure to send after a new one. Connecting sends them all.
        with self._lock:
            before = self._retained
            self._retained = (before if keep_others else {}) | {
                topic: payload or before.get(topic) for topic, payload in messages.items()
            }
            if not self.trouble:
                self.withdraw(before)
                self._publish(t for t in self._retained if self._retained[t] != before.get(t))

    def withdraw(self, topics: Iterable[str]) -> None:
        """An empty message makes the broker and Home Assistant forget a topic. Ours stay."""
        with self._lock:
            for topic in set(topics) - self._retained.keys():
                self._client.publish(topic, "", retain=True)

    def _publish(self, topics: Iterable[str]) -> None:
        # Our status comes last, so that nobody takes the broker's old figures for current.
        for topic in sorted(topics, key=self.status.__eq__):
            if payload := self._retained[topic]:
                self._client.publish(topic, payload, retain=True)

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, *__: Any) -> None:
        if reason.is_failure:
            self._is_refused = True
            self._lose(f"it refuses us: {reason}")
            return
        if not self._is_quiet:
            _log.info(f"Connected to the MQTT broker {self.address}.")
        with self._lock:
            self.trouble = None
            self._publish(self._retained)
        client.subscribe([(topic, 0) for topic in self._topics])

    def _on_status(self, topic: str, payload: bytes) -> None:
        """After a power cut, the will of the connection before may come when we are back."""
        with self._lock:
            if payload == b"offline" and self._retained[topic] == "online":
                self._publish([topic])

    def _on_failure(self, *_: Any) -> None:
        error = sys.exception() or OSError("no answer")
        if isinstance(error, ssl.SSLCertVerificationError):
            self._lose(distrust(f"mqtts://{self._host}", error.verify_message))
        elif self._is_tls and isinstance(error, ssl.SSLError | ConnectionResetError):
            self._lose("it does not answer in TLS; if that port is a plain one, write mqtt://")
        else:
            self._lose(cause(error))

    def _on_disconnect(self, *_: Any) -> None:
        if not self.trouble:
            self._lose("the connection was lost")
        elif not self._is_refused:
            advice = "" if self._is_tls else "; if that port is for TLS, write mqtts://"
            self._lose(f"it does not answer in MQTT{advice}")
        self._is_refused = False

    def _lose(self, reason: str) -> None:
        if reason != self.trouble and not self._is_quiet:
            _log.warning(f"the MQTT broker {self.address}: {reason}; trying again")
        self.trouble = reason


def _split(url: str) -> SplitResult:
    usual = "it must be mqtt://HOST or mqtts://USER:PASSWORD@HOST:PORT"
    try:
        if url.strip().lower().partition("://")[0] not in _PORTS:
            raise OptionError(usual)
        parts = split_url(url)
        if "@" in parts.path + parts.query + parts.fragment:
            raise OptionError("in a password, write # as %23, / as %2F and ? as %3F")
        if not (parts.hostname and parts.hostname.encode("idna")):
            raise OptionError(usual)
    except UnicodeError:
        raise OptionError("mqtt.url: a part of its host's name is empty or too long") from None
    except OptionError as error:
        raise OptionError(f"mqtt.url: {error}") from None
    return parts
