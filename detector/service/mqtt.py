"""Tell an MQTT broker of events and current figures, and Home Assistant of what they mean."""

import json
import logging
import re
import ssl
import sys
import threading
import zlib
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import version
from typing import Any, Self
from urllib.parse import SplitResult, quote, unquote

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from detector.base.errors import OptionError, cause
from detector.base.hiding import HIDDEN, without_secrets
from detector.counting.events import Event
from detector.io.media.inputs import split_url
from detector.io.media.network import distrust, tls_context
from detector.service.store.database import Place

_log = logging.getLogger(__name__)

MOST_WAITING = 10_000
"""So many events wait for a broker that is down. The store has the rest."""
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE = 20  # after 1.5 times so many silent seconds, the broker sends our last will
_LONGEST_PAUSE = 10  # at most so many seconds pass between two tries to connect
_DISCOVERY = "homeassistant/{}/{}/config"
_WITH_RESET = "/json"


@dataclass(frozen=True)
class Sensor:
    """A figure. Its topic is its `path`, and it is available while its `places` are observed.

    Without places, it is of the camera that its path begins with.
    """

    path: tuple[str, ...]
    name: str
    places: tuple[Place, ...]
    is_total: bool = False
    off: str | None = None
    """With this word it is a problem sensor, which any other turns on."""


class Mqtt(ExitStack):
    """A connection has only one last will, so each camera's status has a connection of its own."""

    def __init__(self, url: str, prefix: str, cameras: Iterable[str]) -> None:
        if re.search("[+#]", prefix):
            raise OptionError("mqtt.prefix must hold neither + nor #")
        super().__init__()
        self._prefix = prefix
        self._origin = {"name": "pedhog", "sw_version": version("pedhog")}
        self._main = Connection(url, self._topic("status"))
        for component in "sensor", "binary_sensor":
            self._main.listen(_DISCOVERY.format(component, "+"), self._withdraw_stale)
        self._cameras = {
            name: Connection(url, self._topic(name, "status"), is_quiet=True) for name in cameras
        }
        self.address, self._all = self._main.address, [self._main, *self._cameras.values()]

    def __enter__(self) -> Self:
        for connection in self._all:
            self.enter_context(connection)
        return self

    @property
    def trouble(self) -> str | None:
        return next((each.trouble for each in self._all if each.trouble), None)

    def write(self, event: Event) -> None:
        event = replace(event, reason=event.reason and without_secrets(event.reason))
        self._main.send(self._topic(event.source, "events"), json.dumps(event.to_json()))

    def show(
        self,
        cameras: dict[str, bool],
        figures: Mapping[Sensor, int | str | None],
        last_reset: datetime,
        outside: Container[Place] = (),
    ) -> None:
        """Which cameras are observed, and each figure. An unknown one keeps its last value."""
        messages: dict[str, str | None] = {self._main.status: "online"}
        for sensor, value in figures.items():
            topic, is_known = self._topic(*sensor.path), value is not None
            config = _DISCOVERY.format(
                "binary_sensor" if sensor.off else "sensor", _identifier(topic)
            )
            messages[config] = json.dumps(self._discovery(sensor))
            messages[topic] = str(value) if is_known else None
            if sensor.is_total:
                total = {"total": value, "last_reset": last_reset.isoformat(timespec="seconds")}
                messages[topic + _WITH_RESET] = json.dumps(total) if is_known else None
            for place in sensor.places:
                messages[self._in_picture(place)] = json.dumps(place not in outside)
        self._main.retain(messages)
        for name, connection in self._cameras.items():
            connection.retain({connection.status: "online" if cameras[name] else "offline"})

    def _withdraw_stale(self, message: MQTTMessage) -> None:
        """The broker's own discovery messages tell what an earlier run has left behind."""
        with suppress(ValueError, LookupError, TypeError):  # it is another program's
            config = json.loads(message.payload)
            needs, state = [each["topic"] for each in config["availability"]], config["state_topic"]
            if config["origin"]["name"] == "pedhog" and needs[0] == self._main.status:
                left = {message.topic, state, state.removesuffix(_WITH_RESET), *needs}
                self._main.withdraw(left - {each.status for each in self._cameras.values()})

    def _topic(self, *levels: str) -> str:
        escaped = (re.sub("[/+#]", lambda match: quote(match[0], ""), each) for each in levels)
        return "/".join([self._prefix, *escaped])

    def _in_picture(self, place: Place) -> str:
        return self._topic(place.camera, place.name, f"{place.kind}_in_picture")

    def _discovery(self, sensor: Sensor) -> dict[str, Any]:
        topic, device = self._topic(*sensor.path), self._topic(sensor.path[0])
        cameras = {place.camera for place in sensor.places} or {sensor.path[0]}
        statuses = sorted(self._topic(camera, "status") for camera in cameras)
        true_or_false = {"payload_available": "true", "payload_not_available": "false"}
        kind = {"state_topic": topic, "state_class": "measurement", "icon": "mdi:account-group"}
        if sensor.is_total:  # Home Assistant reads the figure and its reset from one message
            kind = {
                "state_topic": topic + _WITH_RESET,
                "state_class": "total",
                "icon": "mdi:walk",
                "value_template": "{{ value_json.total }}",
                "last_reset_value_template": "{{ value_json.last_reset }}",
            }
        kind["unit_of_measurement"] = "people"
        if sensor.off:
            template = f"{{{{ 'OFF' if value == '{sensor.off}' else 'ON' }}}}"
            kind = {"state_topic": topic, "device_class": "problem", "value_template": template}
        return {
            "name": sensor.name,
            "unique_id": _identifier(topic),
            **kind,
            "availability": [
                *({"topic": status} for status in (self._main.status, *statuses)),
                *({"topic": self._in_picture(place), **true_or_false} for place in sensor.places),
            ],
            "availability_mode": "all",
            "device": {"identifiers": [_identifier(device)], "name": device.replace("/", " ")},
            "origin": self._origin,
        }


class Connection:
    """It keeps its retained topics current. No method waits: paho's thread connects and sends.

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
        with self._lock:
            self._retained[self.status] = "offline"
        self._client.on_disconnect = None
        if not self.trouble:
            with suppress(RuntimeError, ValueError):  # the will then says it
                last = self._client.publish(self.status, "offline", qos=1, retain=True)
                last.wait_for_publish(2)
        self._client.disconnect()

    def listen(self, topic: str, hear: Callable[[MQTTMessage], None]) -> None:
        self._topics.append(topic)
        self._client.message_callback_add(topic, lambda client, data, message: hear(message))

    def send(self, topic: str, payload: str) -> None:
        self._client.publish(topic, payload, qos=1)

    def retain(self, messages: Mapping[str, str | None]) -> None:
        """These are now our topics. One without a message keeps its last."""
        # At QoS 0 paho keeps no old figure to send after a new one. Connecting sends them all.
        with self._lock:
            before = self._retained
            self._retained = {topic: text or before.get(topic) for topic, text in messages.items()}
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

    def _on_status(self, message: MQTTMessage) -> None:
        """After a power cut, the will of the connection before may come when we are back."""
        with self._lock:
            if message.payload == b"offline" and self._retained[self.status] == "online":
                self._publish([self.status])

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


def _identifier(topic: str) -> str:
    """In the characters that discovery allows. The checksum keeps apart names that look alike."""
    return f"{re.sub('[^a-zA-Z0-9]+', '_', topic)}_{zlib.crc32(topic.encode()):08x}"
