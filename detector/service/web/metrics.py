"""The service's figures for Prometheus."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from detector.service.ledger import Ledger


class Metrics(Collector):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def collect(self) -> Iterator[Metric]:
        ledger, gauge, counter = self._ledger, GaugeMetricFamily, CounterMetricFamily
        camera, zone, line = ["camera"], ["camera", "zone"], ["camera", "line", "direction"]
        observed = gauge("pedhog_camera_observed", "1 while it is counted.", labels=camera)
        frames = counter("pedhog_frames", "Frames tracked since the start.", labels=camera)
        for name, watch in ledger.watches.items():
            observed.add_metric([name], ledger.is_observed(name))
            frames.add_metric([name], watch.frames)
        crossings = counter("pedhog_crossings", "Crossings since midnight.", labels=line)
        visits = counter("pedhog_visits", "Visits since midnight.", labels=zone)
        present = gauge("pedhog_zone_people", "People in a zone.", labels=zone)
        for place, totals in ledger.totals.items():
            for key, value in totals.items():
                if place.kind == "line":
                    crossings.add_metric([place.camera, place.name, key], value)
                else:
                    (present if key == "now" else visits).add_metric(
                        [place.camera, place.name], value
                    )
        inside = gauge("pedhog_occupancy", "People inside.", labels=["name"])
        for name, people in ledger.occupancy.items():
            if people is not None:
                inside.add_metric([name], people)
        yield from (observed, frames, crossings, visits, present, inside)
        yield gauge("pedhog_store_ok", "1 while it can be written.", not ledger.store.trouble)
        yield gauge("pedhog_clock_ok", "1 while it is trusted.", not ledger.clock.trouble)
        if ledger.mqtt:
            yield gauge("pedhog_mqtt_connected", "1 while it is.", not ledger.mqtt.trouble)
