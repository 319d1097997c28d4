"""Who may ask: whoever has the token, or is on this machine, but never a page of another site."""

import hmac
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web

from jvrunner.web.addresses import is_loopback

HEADERS = {
    # Charts set their styles inline. Scripts never are.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Server": "jvrunner",
}


class Refusal(Exception):
    """Raise this in a handler to answer with `status` and the JSON object {"error": message, **details}."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None, **details: object) -> None:
        super().__init__(message)
        self.status, self.headers, self.details = status, headers, details

    def response(self) -> web.Response:
        return web.json_response({"error": str(self), **self.details}, status=self.status, headers=self.headers)


def admit(request: web.Request, token: str | None) -> None:
    """Raises a `Refusal` unless the request may be answered."""
    if _is_from_another_site(request):
        raise Refusal(403, "a page on another site may not use this server")
    if token:
        if not hmac.compare_digest(_given_token(request), token.encode()):
            message = 'send the token as "Authorization: Bearer TOKEN", or as the password of any user'
            raise Refusal(401, message, {"WWW-Authenticate": 'Basic realm="jvrunner", charset="UTF-8"'})
    # A site can point its own name at 127.0.0.1, and its pages then count as ours.
    elif not is_loopback(_host_name(request)):
        raise Refusal(403, "without a token, this server answers only to localhost and its loopback address")


def _is_from_another_site(request: web.Request) -> bool:
    header = request.headers.get
    if site := header("Sec-Fetch-Site"):
        follows_link = (request.method, request.path, header("Sec-Fetch-Dest")) == ("GET", "/", "document")
        return site not in ("same-origin", "none") and not follows_link
    origin = header("Origin")
    return origin is not None and origin.partition("://")[2].lower() != request.host.lower()


def _host_name(request: web.Request) -> str:
    with suppress(ValueError):
        return urlsplit("//" + request.headers.get("Host", "localhost")).hostname or ""
    return ""


def _given_token(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return b64decode(credentials).partition(b":")[2]
        if scheme.lower() == "bearer":
            return credentials.strip().encode()
    return b""
