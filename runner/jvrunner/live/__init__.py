"""The live view of a run: a page that draws it, and its metrics for Prometheus."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from aiohttp import web

from jvrunner.channels.inbox import CAPACITY
from jvrunner.diagnostics import shown_path
from jvrunner.engine.coordinator import Coordinator
from jvrunner.live.metrics import metrics_route
from jvrunner.web import page_routes, serving

_LAST_LOOK_SECONDS = 1.5
_SHOWN = ("read", "sent", "rejected", "reads", "sends", "state", "queued", "examples")


@asynccontextmanager
async def live_view(coordinator: Coordinator, port: int) -> AsyncIterator[str]:
    """Serves within the block, which gets the URL. A page that is open is told how the run ended."""
    looked, outcome = asyncio.Event(), {"state": "running"}

    async def status(_: web.Request) -> web.Response:
        looked.set()
        return web.json_response(_status(coordinator) | outcome)

    routes = [*page_routes(Path(__file__).with_name("page")), web.get("/api/run", status), metrics_route(coordinator)]
    async with serving(routes, port) as url:
        try:
            yield url
            outcome = {"state": "done"}
        except Exception as error:
            outcome = {"state": "failed", "error": str(error)}
            raise
        finally:
            if looked.is_set():
                looked.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(looked.wait(), _LAST_LOOK_SECONDS)


def _status(coordinator: Coordinator) -> dict[str, object]:
    plan, summary = coordinator.plan, coordinator.summary()
    tallies = {name: {key: getattr(tally, key) for key in _SHOWN} for name, tally in summary.processors.items()}
    return {
        "pipeline": shown_path(plan.pipeline.path),
        "seconds": summary.seconds,
        "capacity": CAPACITY,
        "processors": [
            {"name": copy.name, "kind": copy.step.kind, "host": copy.host, **tallies.get(copy.name, {})}
            for copy in plan.copies.values()
        ],
        "channels": [
            {"from": route.producer, "to": route.consumer, "transport": route.transport, "writer": route.channel.writer}
            for route in plan.routes
        ],
        "written": [{"target": each.target, "count": each.count, "unit": each.unit} for each in summary.written],
    }
