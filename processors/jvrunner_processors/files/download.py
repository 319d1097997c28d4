"""Downloads over HTTP: redirects that keep credentials at home, and retries that resume."""

import asyncio
import hashlib
import time
import zlib
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import partial
from itertools import count
from urllib.parse import quote, urlsplit, urlunsplit

import aiohttp
from yarl import URL

from jvrunner import Failure
from jvrunner.formats.pieces import PIECE_BYTES

MAX_REDIRECTS = 10
MAX_PAUSE_SECONDS = 600
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class _Setback(Exception):
    """A failure that another try may not meet."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


@dataclass
class Download:
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    retries: int = 0
    backoff_seconds: float = 1
    backoff_strategy: str = "exponential"
    follow_redirects: bool = True
    timeout: float = 60

    def __post_init__(self) -> None:
        self.name = _shown(URL(self.url))
        """The address after redirects, without what may be secret in it."""
        self.validators: dict[str, str] = {}
        """The headers with which to ask whether the last answer still holds."""
        self.unchanged = False

    async def chunks(self, conditions: Mapping[str, str] | None = None) -> AsyncGenerator[bytes, None]:
        """The body, each byte once: another try skips what was delivered, having checked that it is the same."""
        delivered, digest = 0, hashlib.sha256()
        for attempt in count():
            skipped, again = 0, hashlib.sha256()
            try:
                async with aclosing(self._attempt(conditions or {})) as body:
                    async for chunk in body:
                        if skipped < delivered:
                            again.update(seen := chunk[: delivered - skipped])
                            skipped, chunk = skipped + len(seen), chunk[len(seen) :]
                            if skipped == delivered and again.digest() != digest.digest():
                                raise Failure(f"{self.name} changed between two tries to download it")
                        if chunk:
                            digest.update(chunk if self.retries else b"")
                            skipped = delivered = delivered + len(chunk)
                            yield chunk
                break
            except _Setback as setback:
                await self._pause(attempt, setback)
        if skipped < delivered:
            raise Failure(f"{self.name} changed between two tries to download it")
        if not delivered and not self.unchanged:
            raise Failure(f"{self.name} is empty")

    async def _pause(self, attempt: int, setback: _Setback) -> None:
        if attempt >= self.retries:
            raise Failure(f"cannot download {self.name}: {setback}" + f" (tried {attempt + 1} times)" * bool(attempt))
        if setback.retry_after > MAX_PAUSE_SECONDS:
            raise Failure(f"cannot download {self.name}: {setback}, and asks for {setback.retry_after:.0f} s of rest")
        factor = 2 ** min(attempt, 30) if self.backoff_strategy == "exponential" else attempt + 1
        await asyncio.sleep(max(min(self.backoff_seconds * factor, MAX_PAUSE_SECONDS), setback.retry_after))

    async def _attempt(self, conditions: Mapping[str, str]) -> AsyncGenerator[bytes, None]:
        timeout = aiohttp.ClientTimeout(sock_connect=self.timeout, sock_read=self.timeout)
        local = URL(self.url).host in ("localhost", "127.0.0.1", "::1")
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, trust_env=not local, read_bufsize=PIECE_BYTES) as session,
                await self._answer(session, conditions) as answer,
            ):
                self._check(answer)
                # Servers often label a .gz file as encoded, though it is the file itself that is wanted.
                encoded = "Content-Encoding" in answer.headers and not answer.url.path.endswith(".gz")
                async for chunk in _decoded(answer) if encoded else answer.content.iter_any():
                    yield chunk
        except TimeoutError:
            raise _Setback(f"the server was silent for {self.timeout:g} s") from None
        except aiohttp.ClientPayloadError:
            raise _Setback("the body was cut off") from None
        except zlib.error as error:
            raise _Setback(f"the body is not sound gzip: {error}") from None
        except aiohttp.ClientResponseError as error:
            raise _Setback(f"the answer is not HTTP: {error.message}") from None
        except aiohttp.ClientError as error:
            raise _Setback(str(error) or type(error).__name__) from None

    async def _answer(self, session: aiohttp.ClientSession, conditions: Mapping[str, str]) -> aiohttp.ClientResponse:
        url = home = _as_written(self.url)
        for _ in range(MAX_REDIRECTS + 1):
            upgraded = (home.scheme, home.port, url.scheme, url.port) == ("http", 80, "https", 443)
            at_home = url.host == home.host and (upgraded or (url.scheme, url.port) == (home.scheme, home.port))
            if at_home and home.user is not None:
                url = url.with_user(home.user).with_password(home.password)
            headers = {"Accept-Encoding": "identity", **conditions, **(self.headers if at_home else {})}
            answer = await session.get(url, headers=headers, allow_redirects=False, auto_decompress=False)
            self.name = _shown(url)
            if answer.status not in (301, 302, 303, 307, 308) or "Location" not in answer.headers:
                return answer
            answer.close()
            url = url.join(_as_written(answer.headers["Location"]))
            if not self.follow_redirects:
                raise Failure(f"{self.name} redirects to {_shown(url)}, and jvm:followRedirects is false")
            if url.scheme not in ("http", "https"):
                raise Failure(f"{self.name} redirects to something other than HTTP")
        raise Failure(f"{self.name} redirects more than {MAX_REDIRECTS} times")

    def _check(self, answer: aiohttp.ClientResponse) -> None:
        self.unchanged, status = answer.status == 304, f"the server answered {answer.status} {answer.reason}"
        if answer.status in (408, 429) or answer.status >= 500:
            raise _Setback(status, _seconds_until(answer.headers.get("Retry-After", "")))
        if answer.status >= 300 and not self.unchanged:
            raise Failure(f"cannot download {self.name}: {status}")
        if answer.status == 206 and "range" not in map(str.lower, self.headers):
            raise _Setback("the server sent only a part")
        asked_by = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
        if not self.unchanged:
            self.validators = {ask: answer.headers[name] for name, ask in asked_by.items() if name in answer.headers}


async def _decoded(answer: aiohttp.ClientResponse) -> AsyncGenerator[bytes, None]:
    """aiohttp would do this too, but takes a stream that breaks off for a whole one."""
    encoding, inflater = answer.headers["Content-Encoding"].lower(), zlib.decompressobj(_GZIP_OR_ZLIB)
    async for packed in answer.content.iter_any():
        while packed and encoding in ("gzip", "x-gzip", "deflate"):
            inflater = zlib.decompressobj(_GZIP_OR_ZLIB) if inflater.eof else inflater
            yield inflater.decompress(packed, PIECE_BYTES)
            packed = inflater.unconsumed_tail or inflater.unused_data
        yield packed
    if encoding in ("gzip", "x-gzip", "deflate") and not inflater.eof:
        yield inflater.flush()
        if not inflater.eof:
            raise _Setback("the body was cut off")


def _as_written(text: str) -> URL:
    """A signed URL must reach its server with the very escapes that it has."""
    parts, escaped = urlsplit(text), partial(quote, safe="%/:=&?~+!$,;'@()*[]")
    authority = URL(text).raw_authority if parts.netloc else ""
    return URL(urlunsplit((parts.scheme, authority, escaped(parts.path), escaped(parts.query), "")), encoded=True)


def _shown(url: URL) -> str:
    return (url.with_user(None) if url.absolute else url).with_query(None).with_fragment(None).human_repr()


def _seconds_until(retry_after: str) -> float:
    with suppress(ValueError, TypeError):
        return (
            int(retry_after) if retry_after.isdigit() else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    return 0
