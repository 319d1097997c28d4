"""Keeps secret values out of everything that the runner prints or writes about a run."""

import json
import re
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus, unquote

MASK = "***"
_URL_PASSWORD = re.compile(r"(://[^/:\s]*:)([^/\s]+)(?=@)")


@dataclass
class Secrets:
    _spellings: set[str] = field(default_factory=set)

    def add(self, secret: str) -> None:
        """Hide `secret`, also as URLs, JSON and `repr` spell it."""
        if url := re.match(r"https?://[^/?#]*(/[^?#]{4,})?(?:\?([^#]{4,}))?", secret):
            # A URL also shows in part, like without its query.
            self._spellings |= {form for part in url.groups() if part for form in (part, unquote(part))}
        escaped = {repr(secret)[1:-1], json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
        self._spellings |= {secret, quote(secret), quote(secret, safe=""), quote_plus(secret), *escaped} - {""}

    def add_passwords(self, text: str) -> None:
        """Hide the password of each URL in `text`, even where it shows without its URL."""
        for _, password in _URL_PASSWORD.findall(text):
            self.add(password)
            self.add(unquote(password))

    def spellings(self) -> list[str]:
        """What to hide, the longest first."""
        return sorted(self._spellings, key=len, reverse=True)

    def redact(self, text: str) -> str:
        for secret in self.spellings():
            text = text.replace(secret, MASK)
        return _URL_PASSWORD.sub(rf"\1{MASK}", text)

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def __repr__(self) -> str:
        return "Secrets(…)"
