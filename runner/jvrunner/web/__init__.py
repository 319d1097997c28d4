"""A guarded HTTP server, and the look that its pages share. Importing this imports aiohttp."""

from jvrunner.web.guard import Refusal, is_loopback
from jvrunner.web.server import LOOPBACK, Handler, file_route, page_routes, serving

__all__ = ["LOOPBACK", "Handler", "Refusal", "file_route", "is_loopback", "page_routes", "serving"]
