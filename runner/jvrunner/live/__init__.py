"""The live view of a run: a page that draws it, and its metrics for Prometheus."""

from jvrunner.live.server import LiveView

__all__ = ["LiveView"]
