"""URLs and hosts: how one is sent and shown, whose it is, and how it is reached."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import quote, urlencode, urlsplit, urlunsplit
from urllib.request import getproxies, proxy_bypass

from yarl import URL

Query = str | Mapping[str, object]


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def as_written(text: str) -> URL:
    """A signed URL must reach its server with the very escapes that it has. Raises `ValueError`."""
    parts = urlsplit(text.strip())
    authority = URL(f"//{parts.netloc}").raw_authority if parts.netloc else ""
    return URL(urlunsplit((parts.scheme, authority, _escaped(parts.path), _escaped(parts.query), "")), encoded=True)


def with_query(url: URL, query: Query) -> URL:
    """`query` comes after the URL's own. Text keeps the escapes that it has, and gets those that it lacks."""
    if not query:
        return url
    text = _escaped(query) if isinstance(query, str) else urlencode(query, doseq=True, quote_via=quote)
    return URL(f"{url}{'&' if url.query_string else '?'}{text}", encoded=True)


def shown(url: URL) -> str:
    """Without the parts that may be secret."""
    return (url.with_user(None) if url.absolute else url).with_query(None).human_repr()


def is_same_origin(home: URL, url: URL) -> bool:
    """An upgrade from HTTP to HTTPS, on their default ports, counts as the same origin."""
    is_upgrade = (home.scheme, home.port, url.scheme, url.port) == ("http", 80, "https", 443)
    return url.host == home.host and (is_upgrade or (url.scheme, url.port) == (home.scheme, home.port))


def proxy_for(url: URL) -> str | None:
    """The one that the environment names. aiohttp would find it too, but only along with the logins of .netrc."""
    proxy = getproxies().get(url.scheme)
    if not proxy or is_loopback(url.host or "") or proxy_bypass(f"{url.raw_host}:{url.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _escaped(part: str) -> str:
    # The bytes of a Location that are not UTF-8 go back as they came.
    return quote(part, safe="%/:=&?~+!$,;'@()*[]", errors="surrogateescape")
