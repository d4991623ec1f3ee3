import json
import re
import signal
import socket
import subprocess
from datetime import UTC, datetime

import jinja2
import pytest

from detector.base.errors import OptionError
from detector.counting.events import Event
from detector.counting.site import read_site
from detector.service.mqtt import Mqtt, Sensor
from detector.service.store.database import Place
from tests.io.media.cameras import free_port, wait_until
from tests.service.sites import MOSQUITTO, broker, subscriber

pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")
LINE = Place("door", "line", "entrance")
IN = Sensor(("door", "entrance", "in"), "entrance in", (LINE,), is_total=True)
SHOP = Sensor(("occupancy", "shop"), "shop", (LINE,))
MIDNIGHT = datetime(2024, 1, 2, tzinfo=UTC)
EVENT = Event("door", 3, 0.3, None, "in", 1, "entrance")


@pytest.fixture
def port():
    return free_port()


def configs(heard):
    return {t: json.loads(text) for t, text in heard.last.items() if "/config" in t and text}


def connected(port, prefix="pedhog", figures=(IN,), scheme="mqtt://"):
    cameras = {place.camera: True for sensor in figures for place in sensor.places}
    mqtt = Mqtt(f"{scheme}127.0.0.1:{port}", prefix, cameras)
    mqtt.show(cameras, dict.fromkeys(figures, 7), MIDNIGHT)
    return mqtt


def available(heard):
    """The names of the sensors that Home Assistant would show."""
    return {
        config["name"]
        for config in configs(heard).values()
        if all(
            heard.last.get(each["topic"]) == each.get("payload_available", "online")
            for each in config["availability"]
        )
    }


def test_home_assistant_discovers_each_figure_whatever_its_name(tmp_path, port):
    odd = [Sensor(("Tür #1", n, "now"), n, (Place("Tür #1", "zone", n),)) for n in ("a/b", "a+b")]
    with broker(tmp_path, port), connected(port, "pedhog/shop", [IN, *odd]) as mqtt:
        wait_until(lambda: not mqtt.trouble)
        with subscriber(port) as heard:
            wait_until(lambda: len(heard.last) == 13 and len(available(heard)) == 3)
    assert len({config["unique_id"] for config in configs(heard).values()}) == 3
    assert heard.last["pedhog/shop/door/entrance/in"] == "7"
    for topic, config in configs(heard).items():
        assert re.fullmatch(r"homeassistant/sensor/[a-zA-Z0-9_-]+/config", topic)
        message = json.loads(heard.last[config["state_topic"]])
        templates = (config[key] for key in sorted(config) if key.endswith("_template"))
        read = [jinja2.Template(each).render(value_json=message) for each in templates]
        if config["name"] == IN.name:
            assert (config["state_class"], read) == ("total", [MIDNIGHT.isoformat(), "7"])
        else:
            assert (config["state_class"], read, message) == ("measurement", [], 7)


def test_an_occupancy_is_available_only_while_its_lines_are_observed(tmp_path, port):
    with broker(tmp_path, port), subscriber(port) as heard, connected(port, figures=[SHOP]) as mqtt:
        for is_online, outside in (False, ()), (True, [LINE]):
            mqtt.show({"door": True}, {SHOP: 7}, MIDNIGHT)
            wait_until(lambda: available(heard) == {"shop"})
            mqtt.show({"door": is_online}, {SHOP: 7}, MIDNIGHT, outside)
            wait_until(lambda: not available(heard))


def test_what_is_removed_leaves_the_broker_and_another_machines_sensors_stay(tmp_path, port):
    yard = Sensor(("yard", "gate", "in"), "gate in", (Place("yard", "line", "gate"),), True)

    def left(*words):
        return [t for t, text in heard.last.items() if text and any(w in t for w in words)]

    with broker(tmp_path, port), subscriber(port) as heard, connected(port, "other", [SHOP]):
        with connected(port, figures=[IN, SHOP, yard]):
            wait_until(lambda: len(configs(heard)) == 4 and len(available(heard)) == 3)
        with connected(port) as mqtt:
            wait_until(lambda: not left("yard", "pedhog/occupancy", "pedhog_occupancy"))
            wait_until(lambda: available(heard) == {"entrance in", "shop"})
            mqtt.show({"door": True}, {}, MIDNIGHT)
            wait_until(lambda: not left("pedhog/door/entrance", "pedhog_door"))
            assert available(heard) == {"shop"}


def test_a_camera_is_offline_once_its_connection_is_cut(tmp_path, port):
    with broker(tmp_path, port), subscriber(port) as heard, connected(port) as mqtt:
        wait_until(lambda: available(heard))
        mqtt._cameras["door"]._client.socket().shutdown(socket.SHUT_RDWR)
        wait_until(lambda: heard.last["pedhog/door/status"] == "offline")
        wait_until(lambda: available(heard))


def test_totals_are_right_after_a_broker_has_stalled_and_lost_all(tmp_path, port):
    with connected(port) as mqtt:
        with broker(tmp_path, port) as process:
            wait_until(lambda: not mqtt.trouble)
            process.send_signal(signal.SIGSTOP)
            for total in range(300):  # more than the sockets hold
                mqtt.show({"door": True}, {IN: total}, MIDNIGHT)
                mqtt.write(Event("door", 3, 0.3, None, "gap", reason="x" * 50_000 * (total < 200)))
        wait_until(lambda: mqtt.trouble)
        mqtt.show({"door": False}, {IN: 1000}, MIDNIGHT)
        with broker(tmp_path, port), subscriber(port) as heard:
            mqtt.write(EVENT)
            wait_until(lambda: EVENT.to_json() in heard.events)
            assert heard.last["pedhog/door/entrance/in"] == "1000"
            wait_until(lambda: heard.last.get("pedhog/door/status") == "offline")


def test_a_late_will_is_put_right_and_a_goodbye_stays(tmp_path, port):
    with broker(tmp_path, port), subscriber(port) as heard:
        with connected(port) as mqtt:
            with connected(port) as earlier:
                wait_until(lambda: not (mqtt.trouble or earlier.trouble))
            mqtt.write(EVENT)
            wait_until(lambda: heard.events and available(heard))
        statuses = "pedhog/status", "pedhog/door/status"
        wait_until(lambda: {heard.last[each] for each in statuses} == {"offline"})


def test_a_refused_login_is_told_without_the_password(tmp_path, port, caplog):
    mqtt = connected(port, scheme="mqtt://counter:hunter2@")
    with broker(tmp_path, port, "allow_anonymous false"), mqtt:
        wait_until(lambda: "Not authorized" in mqtt.trouble)
    assert "Not authorized" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_certificate_is_verified_and_the_wrong_scheme_is_named(tmp_path, port, monkeypatch):
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=broker"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    plain = free_port()
    settings = "certfile cert.pem\nkeyfile key.pem\nuser root\nallow_anonymous true\n"

    def trouble(scheme="mqtts://", port=port, **variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            with connected(port, scheme=scheme) as mqtt:
                wait_until(lambda: mqtt.trouble != "connecting")
                return mqtt.trouble

    with broker(tmp_path, port, f"{settings}listener {plain} 127.0.0.1"):
        assert "PEDHOG_UNVERIFIED_HOSTS=127.0.0.1" in trouble()
        assert trouble(SSL_CERT_FILE=str(tmp_path / "cert.pem")) is None
        assert trouble(PEDHOG_UNVERIFIED_HOSTS="127.0.0.1") is None
        assert "write mqtts://" in trouble("mqtt://")
        assert "write mqtt://" in trouble(port=plain)


@pytest.mark.parametrize("url", ["${BROKER}", "mqtt://${BROKER_HOST}:18830"])
def test_the_address_does_not_show_what_came_from_the_environment(tmp_path, monkeypatch, url):
    monkeypatch.setenv("BROKER", "mqtt://ann:hunter2@Hidden.invalid:18830")
    monkeypatch.setenv("BROKER_HOST", "Hidden.invalid")
    (path := tmp_path / "site.toml").write_text(f'mqtt.url = "{url}"\ncameras.a.source = "a.mp4"')
    assert "idden" not in Mqtt(read_site(path).mqtt.url, "pedhog", []).address


@pytest.mark.parametrize(
    ("url", "message"),
    [
        *((url, "must be mqtt://HOST") for url in ("localhost", "http://a:hunter2@b", "mqtt://")),
        *((f"mqtt://a:{start}{sign}hunter2@b", "%23") for sign in "#/?" for start in ("x", "12")),
        ("mqtt://a..b", "empty or too long"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url, message):
    with pytest.raises(OptionError, match=message) as raised:
        Mqtt(url, "pedhog", [])
    assert "hunter2" not in str(raised.value)
