"""Requests to a SPARQL server, made from a target's own thread."""

import asyncio
from base64 import b64encode
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import IO

import aiohttp
from yarl import URL

from jvrunner import Failure

_MOST_QUOTED = 400
_HINTS = {
    401: 'check jvm:username and jvm:password, or jvm:token; some servers want jvm:authentication "digest"',
    403: "the server does not let this user write there",
    404: "jvm:url must be the server's endpoint for this jvm:protocol",
    405: "jvm:url must be the server's endpoint for this jvm:protocol",
    413: "raise the server's limit on requests, or write a file for its bulk loader",
    415: "jvm:url must be the server's endpoint for this jvm:protocol",
}


@dataclass(frozen=True, repr=False)
class Server:
    url: str
    headers: tuple[tuple[str, str], ...]
    login: tuple[str, str] | None
    digest: bool
    timeout: float

    def __str__(self) -> str:
        return str(URL(self.url).with_user(None).with_query(None))

    def request(
        self,
        method: str,
        body: bytes | IO[bytes] | None = None,
        headers: Sequence[tuple[str, str]] = (),
        query: str = "",
        *,
        fine: Collection[int] = (),
        changes: bool = False,
    ) -> None:
        """Fails unless the answer is a success or one of `fine`. No POST is repeated, and no redirect followed."""
        doubt = "; whether it has taken the data is not known" * changes
        try:
            asyncio.run(self._request(method, body, [*self.headers, *headers], query, fine))
        except aiohttp.ClientConnectorError as error:
            raise Failure(f"cannot connect to {error.host}:{error.port}: {error.os_error.strerror or error}") from None
        except TimeoutError:
            raise Failure(f"the server did not answer within jvm:timeout, {self.timeout:g} s{doubt}") from None
        except aiohttp.ClientError as error:
            raise Failure(f"the connection broke ({type(error).__name__}){doubt}") from None

    async def _request(
        self, method: str, body: object, headers: list[tuple[str, str]], query: str, fine: Collection[int]
    ) -> None:
        given = URL(self.url)
        login = self.login or (given.user and (given.user, given.password or ""))
        url = given.with_user(None).with_fragment(None)
        url = URL(f"{url}{'&' if url.query_string else '?'}{query}", encoded=True) if query else url
        middlewares = [aiohttp.DigestAuthMiddleware(*login)] if login and self.digest else []
        if login and not self.digest:
            headers.append(("Authorization", f"Basic {b64encode(':'.join(login).encode()).decode()}"))
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(self.timeout), middlewares=middlewares) as session,
            session.request(method, url, data=body, headers=headers, allow_redirects=False) as answer,
        ):
            if answer.status // 100 == 2 or answer.status in fine:
                return
            said = (await answer.content.read(16 * _MOST_QUOTED)).decode(errors="replace")
        for name, value in headers:
            said = said if name == "Content-Type" or not value.strip() else said.replace(value.split()[-1], "***")
        said = " ".join(said.split())[:_MOST_QUOTED] * (answer.content_type != "text/html")
        moved = f"it points to {answer.headers.get('Location')}; if you trust that, make it jvm:url"
        hint = moved if answer.status // 100 == 3 else _HINTS.get(answer.status)
        problem = ": ".join(filter(None, (f"the server answered {answer.status} {answer.reason}", said)))
        raise Failure(f"{problem}\n  {hint}" if hint else problem)
