"""A table as of one version."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jvrunner import Failure
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.store.parts import Part
from jvrunner_processors.lake.store.rules import PROTOCOL, Rules

Action = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Snapshot:
    folder: Path
    version: int = -1
    layout: Layout | None = None
    """None until the first commit."""
    rules: Rules = field(default_factory=Rules)
    protocol: Action = field(default_factory=PROTOCOL.copy)
    metadata: Action = field(default_factory=dict)
    parts: dict[str, Part] = field(default_factory=dict)
    size: int = 0
    """The bytes of its parts on disk."""
    transactions: dict[str, Action] = field(default_factory=dict)
    domains: dict[str, Action] = field(default_factory=dict)
    """Like the transactions, these belong to other tools, and a checkpoint has to pass them on."""

    @property
    def table_id(self) -> str | None:
        """Tells a measure from a deleted one of the same name."""
        return self.metadata.get("id")

    def after(self, actions: Iterable[Action], version: int) -> "Snapshot":
        by_kind = defaultdict(list)
        for action in actions:
            for kind, content in action.items():
                if content:
                    by_kind[kind].append(content)
        protocol, metadata = [self.protocol, *by_kind["protocol"]][-1], [self.metadata, *by_kind["metaData"]][-1]
        if not metadata:
            raise Failure("its log does not begin with the table's description")
        layout, rules = self.layout, self.rules
        if layout is None or by_kind["protocol"] or by_kind["metaData"]:
            layout, rules = Layout.from_metadata(metadata), Rules.of(protocol, metadata)
        parts, size = dict(self.parts), self.size
        for action in (*by_kind["remove"], *by_kind["add"]):
            if gone := parts.pop(action["path"], None):
                size -= gone.size
        for action in by_kind["add"]:
            parts[action["path"]] = part = Part(self.folder, action, layout.time)
            size += part.size
        transactions = self.transactions | {each["appId"]: each for each in by_kind["txn"]}
        domains = self.domains | {each["domain"]: each for each in by_kind["domainMetadata"]}
        return Snapshot(self.folder, version, layout, rules, protocol, metadata, parts, size, transactions, domains)
