"""Tell an MQTT broker of events and current figures, and Home Assistant of what they mean."""

import json
import re
import zlib
from collections.abc import Container, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import version
from typing import Any, Self
from urllib.parse import quote

from detector.base.errors import OptionError
from detector.base.hiding import without_secrets
from detector.counting.events import Event
from detector.service.broker import Connection
from detector.service.store.store import Place

_DISCOVERY = "homeassistant/sensor/{}/config"
_WITH_RESET = "/json"


@dataclass(frozen=True)
class Sensor:
    """A figure. Its topic is its `path`, and it is available while its `places` are observed."""

    path: tuple[str, ...]
    name: str
    places: tuple[Place, ...]
    is_total: bool = False


class Mqtt:
    """A connection has only one last will, so each camera's status has a connection of its own."""

    def __init__(self, url: str, prefix: str, cameras: Iterable[str]) -> None:
        if re.search("[+#]", prefix):
            raise OptionError("mqtt.prefix must hold neither + nor #")
        self._prefix = prefix
        self._origin = {"name": "pedhog", "sw_version": version("pedhog")}
        self._main = Connection(url, self._topic("status"))
        self._main.listen(_DISCOVERY.format("+"), self._withdraw_stale)
        self._cameras = {
            name: Connection(url, self._topic(name, "status"), is_quiet=True) for name in cameras
        }
        self.address = self._main.address
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        for connection in self._main, *self._cameras.values():
            self._stack.enter_context(connection)
        return self

    def __exit__(self, *failure: object) -> None:
        self._stack.close()

    @property
    def trouble(self) -> str | None:
        every = self._main, *self._cameras.values()
        return next((each.trouble for each in every if each.trouble), None)

    def write(self, event: Event) -> None:
        event = replace(event, reason=event.reason and without_secrets(event.reason))
        self._main.send(self._topic(event.source, "events"), json.dumps(event.to_json()))

    def show(
        self,
        cameras: dict[str, bool],
        figures: dict[Sensor, int | None],
        last_reset: datetime,
        outside: Container[Place] = (),
    ) -> None:
        """Which cameras are observed, and each figure. An unknown one keeps its last value."""
        messages: dict[str, str | None] = {self._main.status: "online"}
        for sensor, value in figures.items():
            topic, is_known = self._topic(*sensor.path), value is not None
            messages[_DISCOVERY.format(_identifier(topic))] = json.dumps(self._discovery(sensor))
            messages[topic] = str(value) if is_known else None
            if sensor.is_total:
                total = {"total": value, "last_reset": last_reset.isoformat(timespec="seconds")}
                messages[topic + _WITH_RESET] = json.dumps(total) if is_known else None
            for place in sensor.places:
                messages[self._in_picture(place)] = json.dumps(place not in outside)
        self._main.retain(messages)
        for name, connection in self._cameras.items():
            connection.retain({connection.status: "online" if cameras[name] else "offline"})

    def _withdraw_stale(self, topic: str, payload: bytes) -> None:
        """The broker's own discovery messages tell what an earlier run has left behind."""
        with suppress(ValueError, LookupError, TypeError):  # it is another program's
            config = json.loads(payload)
            needs, state = [each["topic"] for each in config["availability"]], config["state_topic"]
            if config["origin"]["name"] == "pedhog" and needs[0] == self._main.status:
                left = {topic, state, state.removesuffix(_WITH_RESET), *needs}
                self._main.withdraw(left - {each.status for each in self._cameras.values()})

    def _topic(self, *levels: str) -> str:
        escaped = (re.sub("[/+#]", lambda match: quote(match[0], ""), each) for each in levels)
        return "/".join([self._prefix, *escaped])

    def _in_picture(self, place: Place) -> str:
        return self._topic(place.camera, place.name, f"{place.kind}_in_picture")

    def _discovery(self, sensor: Sensor) -> dict[str, Any]:
        topic, device = self._topic(*sensor.path), self._topic(sensor.path[0])
        statuses = sorted({self._topic(place.camera, "status") for place in sensor.places})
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
        return {
            "name": sensor.name,
            "unique_id": _identifier(topic),
            **kind,
            "unit_of_measurement": "people",
            "availability": [
                *({"topic": status} for status in (self._main.status, *statuses)),
                *({"topic": self._in_picture(place), **true_or_false} for place in sensor.places),
            ],
            "availability_mode": "all",
            "device": {"identifiers": [_identifier(device)], "name": device.replace("/", " ")},
            "origin": self._origin,
        }


def _identifier(topic: str) -> str:
    """In the characters that discovery allows. The checksum keeps apart names that look alike."""
    return f"{re.sub('[^a-zA-Z0-9]+', '_', topic)}_{zlib.crc32(topic.encode()):08x}"
