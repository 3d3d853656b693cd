"""For whatever watches the service."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Response
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from nirvis.server.problems import documented
from nirvis.server.service import Served, Service, answers_with

router = APIRouter()

_EXPOSITION = "text/plain; version=0.0.4; charset=utf-8"


@dataclass
class Health:
    status: str


@router.get("/healthz", responses=documented(503))
def health(service: Served) -> Health:
    """Says ok while the gallery can be searched. It needs no token."""
    service.gallery.load()
    return Health("ok")


@router.get("/metrics", **answers_with("text/plain", 401, 503))
def metrics(service: Served) -> Response:
    """For Prometheus. They name cameras, and no people."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Collector(service))
    return Response(generate_latest(registry), media_type=_EXPOSITION)


@dataclass(eq=False)
class _Collector:
    service: Service

    def collect(self) -> Iterator[Metric]:
        with self.service.gallery.core.reading() as store:
            yield GaugeMetricFamily("nirvis_people", "People enrolled", store.count_people())
        if (watcher := self.service.watcher) is None:
            return
        up = GaugeMetricFamily("nirvis_camera_up", "1 while it sends", labels=["camera"])
        lag = GaugeMetricFamily("nirvis_camera_lag_seconds", "Frame to answer", labels=["camera"])
        looks = CounterMetricFamily("nirvis_camera_looks", "Frames looked at", labels=["camera"])
        for name, camera in watcher.cameras.items():
            up.add_metric([name], camera.state == "up")
            lag.add_metric([name], camera.lag)
            looks.add_metric([name], camera.looks)
        events = CounterMetricFamily("nirvis_events", "Events", labels=["camera", "event"])
        for labels, count in dict(watcher.counts).items():
            events.add_metric(labels, count)
        sent = CounterMetricFamily("nirvis_deliveries", "Events sent", labels=["to", "outcome"])
        for outbox in (receiver.outbox for receiver in watcher.receivers):
            sent.add_metric([outbox.name, "delivered"], outbox.delivered)
            sent.add_metric([outbox.name, "dropped"], outbox.dropped)
        is_logging = watcher.recorder.problem is None
        yield from (up, lag, looks, events, sent)
        yield GaugeMetricFamily("nirvis_log_up", "1 while visits reach the disk", is_logging)
