"""A SPARQL server: which store it is, and what its answers mean for a commit."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import IO
from urllib.parse import urljoin, urlsplit

from jvrunner import Failure, NotCommitted, Unavailable
from jvrunner.web import Answer, BlockingClient, Client, HttpError, HttpOptions, is_loopback

_WRONG_URL = "jvm:url must be the server's endpoint for this jvm:protocol"
_HINTS = {
    401: 'check jvm:username and jvm:password, or jvm:token; some servers want jvm:authentication "digest"',
    403: "the server does not let this user write there; if it allows only some graphs, set jvm:staging false",
    404: _WRONG_URL,
    405: _WRONG_URL,
    413: "raise the server's limit on requests, or write a file for its bulk loader",
    415: _WRONG_URL,
}
_AWAY = (408, 429, 502, 503, 504)
"""Not 500, which is also how a server refuses data."""
_SERVICE = re.compile(r"/(update|store|data|statements|rdf-graphs/service|sparql(-graph-crud)?(-auth)?)\Z")
"""How the common servers name the endpoints of one store."""


@dataclass(frozen=True)
class Request:
    method: str
    media_type: str | None = None
    body: bytes | IO[bytes] | None = None
    query: str = ""
    repeatable: bool = True


class Refused(Failure):
    """The server has answered, so it is no longer at work on the request."""

    def __init__(self, message: str, answer: Answer) -> None:
        super().__init__(message)
        self.answer = answer


class Store:
    def __init__(self, url: str, options: HttpOptions, nonsense: Request) -> None:
        """`nonsense` is a request that any true endpoint refuses."""
        self._client = Client(url, options)
        self._blocking = BlockingClient(self._client)
        self._nonsense = nonsense
        self.proven_types: set[str] = set()
        """The media types of a 200 that are known to mean success here."""

    def __str__(self) -> str:
        return str(self._client)

    def identity(self) -> str:
        """The same for all endpoints of one store, as far as their URLs show it."""
        url = self._client.url
        host = "localhost" if is_loopback(url.host or "") else url.host
        return f"{host}:{url.port}{_SERVICE.sub('', url.path.rstrip('/'))} {sorted(url.query.items())}"

    def interrupt(self) -> None:
        self._blocking.interrupt()

    def ask(self, request: Request, *, fine: Collection[int] = ()) -> Answer:
        """Raises unless the status is 200, 201, 204 or `fine`."""
        headers = {"Content-Type": request.media_type} if request.media_type else {}
        try:
            answer = self._blocking.request(
                request.method, query=request.query, headers=headers, body=request.body, repeatable=request.repeatable
            )
        except HttpError as error:
            if error.transient:
                raise Unavailable(str(error)) from error
            raise
        if answer.status in (200, 201, 204, *fine):
            return answer
        if answer.status in _AWAY:
            raise Unavailable(self._explain(answer)) from answer.error()
        raise Refused(self._explain(answer), answer)

    def write(self, request: Request) -> Answer:
        """Like `ask`, but a 200 counts only from a server that refuses nonsense. A web page says 200 to anything."""
        answer = self.ask(request)
        if answer.status == 200 and answer.media_type not in self.proven_types:
            if self._accepts_nonsense():
                raise Failure(f"it answers 200 to anything, so it is no SPARQL server\n  {_WRONG_URL}")
            self.proven_types.add(answer.media_type)
        return answer

    def tidy(self, request: Request) -> None:
        """Remove a graph of our own. A failure leaves it there, and changes nothing about the commit."""
        with suppress(Failure):
            self.ask(request)

    def _accepts_nonsense(self) -> bool:
        try:
            self.ask(self._nonsense)
        except Refused:
            return False
        except Failure as failure:
            # Without its cause, which would tell a commit that the request before this one was not carried out.
            raise Unavailable(str(failure)) from None
        return True

    def _explain(self, answer: Answer) -> str:
        problem = ": ".join(filter(None, (str(answer), self._client.quote(answer))))
        hint = _HINTS.get(answer.status)
        if 300 <= answer.status < 400:
            with suppress(KeyError, ValueError):
                there = urlsplit(urljoin(str(self), answer.headers["Location"]))
                hint = f"it points to {there._replace(query='').geturl()}; if you trust that, make it jvm:url"
        return f"{problem}\n  {hint}" if hint else problem


def outcome_of(failure: Failure, *, unchanged_after: Collection[int] = ()) -> Failure:
    """What a commit raises for the failure of its request."""
    if isinstance(failure, Refused):
        maybe_done = failure.answer.maybe_done and failure.answer.status not in unchanged_after
    else:
        cause = failure.__cause__ or failure
        maybe_done = not isinstance(cause, HttpError) or cause.maybe_done
    return outcome_unknown(failure) if maybe_done else NotCommitted(str(failure))


def outcome_unknown(failure: Failure) -> Failure:
    kind = Unavailable if isinstance(failure, Unavailable) else Failure
    return kind(f"{failure}\n  whether it has taken the data is not known")
