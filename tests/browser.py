"""Pages as a user sees them, in Chromium."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from project import require

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    """A browser. Playwright runs an event loop in this thread meanwhile, so `asyncio.run` cannot be used within."""
    playwright = pytest.importorskip("playwright.sync_api")
    program = require(os.environ.get("CHROMIUM") or shutil.which("chromium"), "Chromium")
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=program, args=_OFFLINE) as found,
    ):
        playwright.expect.set_options(timeout=30_000)
        yield found


@contextmanager
def tab(browser, **options):
    """A page. It is an error if its scripts fail, break its security policy, or ask for anything beyond loopback."""
    faults = []
    with browser.new_context(**{"viewport": {"width": 1280, "height": 860}, **options}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: _is_local(request.url) or faults.append(request.url))
        yield page
    assert not faults


def _is_local(url):
    return url.startswith(("data:", "blob:")) or urlsplit(url).hostname in ("127.0.0.1", "localhost")
