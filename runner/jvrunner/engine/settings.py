"""What holds for a whole run, on every host."""

import logging
import secrets
import time
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    rejects: Path = field(default_factory=lambda: Path.cwd() / "rejected")
    """The folder for files of rejected rows."""
    checksums: bool = False
    """Whether to hash each source, for provenance."""
    dry_run: bool = False
    """Whether to commit nothing. An endless run then ends at its first transaction, which is not acknowledged."""
    full_refresh: bool = False
    """Whether the first commit to each destination behind a stateful source drops its rows and its states."""
    watched: bool = False
    """Whether to time the processors, for the live view."""
    address: str = "127.0.0.1"
    """Where a host listens for its channels."""
    log_level: int = field(default_factory=logging.getLogger("jvrunner").getEffectiveLevel)
    started: float = field(default_factory=time.time)
    name: str = field(default_factory=lambda: f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}")
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
