"""Watches a run from outside."""

import asyncio
import json
import re
import threading
import urllib.request
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from prometheus_client.parser import text_string_to_metric_families

from jvrunner import RunFailed
from jvrunner.live import LiveView
from jvrunner.loading import Options, load, place
from jvrunner.running import coordinated


def start_watched(project, *options):
    """Start pipeline.ttl, and return the URL of its live view."""
    return re.search(r"http://\S+", project.start("pipeline.ttl", "--ui", *options).stderr.readline())[0]


@contextmanager
def watched(project, turtle, **options):
    """The URL of the live view of a run in another thread, which is quicker to start than a process."""
    chosen, opened = Options(**options), Future()
    plan = place(load(project.pipeline(turtle), chosen), chosen)

    async def run():
        async with coordinated(plan, chosen, watched=True) as coordinator:
            view = await LiveView.open(coordinator, 0, is_preview=False)
            opened.set_result((view.url, asyncio.current_task()))
            with suppress(asyncio.CancelledError):
                try:
                    await coordinator.run()
                    view.end(None)
                except RunFailed as failure:
                    view.end(str(failure))
                await asyncio.Event().wait()
            await view.close()

    thread = threading.Thread(target=lambda: asyncio.run(run()), daemon=True)
    thread.start()
    url, task = opened.result(timeout=30)
    try:
        yield url
    finally:
        task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()


def status(url):
    with urllib.request.urlopen(f"{url}/api/run") as answer:
        return json.load(answer)


def samples(url):
    """Each metric by its name, processor and host, and its state if it has one."""
    with urllib.request.urlopen(f"{url}/metrics") as answer:
        families = text_string_to_metric_families(answer.read().decode())
    return {
        (
            sample.name,
            *(sample.labels[name] for name in ("processor", "host", "state") if name in sample.labels),
        ): sample.value
        for family in families
        for sample in family.samples
    }
