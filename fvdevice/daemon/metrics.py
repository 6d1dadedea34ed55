"""Prometheus metrics. They count; they name nobody."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server

from fvdevice.config import MetricsConfig
from fvdevice.errors import Unavailable


class Metrics:
    def __init__(self, config: MetricsConfig) -> None:
        registry = CollectorRegistry()
        self.verdicts = Counter(
            "fvdevice_verdicts", "Verdicts published", ["outcome", "reason"], registry=registry
        )
        self.faults = Counter("fvdevice_faults", "Faults begun", ["reason"], registry=registry)
        self.latency = Histogram(
            "fvdevice_latency_seconds",
            "From a seated finger to its verdict",
            buckets=(0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 1, 2),
            registry=registry,
        )
        self.quality = Histogram(
            "fvdevice_picture_quality",
            "Of the pictures that passed the gate, from 0 to 1",
            buckets=[tenths / 10 for tenths in range(1, 11)],
            registry=registry,
        )
        self.ready = Gauge("fvdevice_ready", "1 while ready to scan", registry=registry)
        self.fingers = Gauge("fvdevice_fingers", "Fingers enrolled", registry=registry)
        if config.port is not None:
            try:
                start_http_server(config.port, config.host, registry)
            except OSError as error:
                raise Unavailable(
                    "cannot_listen",
                    f"Cannot serve metrics on {config.host}:{config.port}: {error.strerror}. "
                    "Change metrics.host or metrics.port.",
                ) from error
