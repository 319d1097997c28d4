"""What other tools have asked of a table's readers and writers. See PROTOCOL.md in github.com/delta-io/delta."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from jvrunner import Failure, Fatal

PROTOCOL = {"minReaderVersion": 1, "minWriterVersion": 2}
"""The plainest that Delta has, which every reader knows."""

# Some of these may be supported by a table only for as long as it makes no use of them.
_READER_FEATURES = {"columnMapping", "timestampNtz", "vacuumProtocolCheck"}
_WRITER_FEATURES = {
    *_READER_FEATURES,
    *("appendOnly", "changeDataFeed", "checkConstraints", "domainMetadata"),
    *("generatedColumns", "identityColumns", "invariants"),
}
_COMPUTED = {
    "delta.invariants": "the invariant of the column",
    "delta.generationExpression": "the generated column",
    "delta.identity.start": "the identity column",
}
_CONSTRAINT = "delta.constraints."
_SECONDS = {"nanosecond": 1e-9, "microsecond": 1e-6, "millisecond": 1e-3, "second": 1, "minute": 60, "hour": 3600}
_SECONDS |= {"day": 86_400, "week": 7 * 86_400}
_SPAN = re.compile(rf"(\d+)\s*({'|'.join(_SECONDS)})s?")


@dataclass(frozen=True)
class Rules:
    append_only: bool = False
    not_null: tuple[str, ...] = ()
    no_null_members: tuple[str, ...] = ()
    removed_file_seconds: float | None = None
    """How long files have to stay once they are replaced, if someone has said."""
    log_seconds: float | None = None
    unsupported: tuple[str, ...] = ()
    """What a writer would have to uphold, and the lake cannot."""

    @classmethod
    def of(cls, protocol: dict[str, Any], metadata: dict[str, Any]) -> Self:
        """Raises `Failure` for a table that the lake would misread."""
        settings, fields = dict(metadata["configuration"]), json.loads(metadata["schemaString"])["fields"]
        if unreadable := ", ".join(_unreadable(protocol, settings)):
            raise Failure(f"another tool has turned on features of Delta that the lake does not support: {unreadable}")
        lists = [field for field in fields if isinstance(field["type"], dict)]
        return cls(
            append_only=_is_on(settings, "delta.appendOnly"),
            not_null=tuple(field["name"] for field in fields if not field["nullable"]),
            no_null_members=tuple(field["name"] for field in lists if not field["type"].get("containsNull", True)),
            removed_file_seconds=_seconds(settings.get("delta.deletedFileRetentionDuration")),
            log_seconds=_seconds(settings.get("delta.logRetentionDuration")),
            unsupported=tuple(_unwritable(protocol, settings, fields)),
        )

    @property
    def restricts_nulls(self) -> bool:
        return bool(self.not_null or self.no_null_members)

    def check_writable(self) -> None:
        if self.unsupported:
            raise Fatal(f"another tool has added what the lake cannot uphold: {', '.join(self.unsupported)}")


def _unreadable(protocol: dict[str, Any], settings: dict[str, str]) -> Iterator[str]:
    if protocol["minReaderVersion"] > 3:
        yield f"reader version {protocol['minReaderVersion']}"
    yield from sorted(set(protocol.get("readerFeatures") or ()) - _READER_FEATURES)
    if settings.get("delta.columnMapping.mode", "none").lower() != "none":
        yield "delta.columnMapping.mode"


def _unwritable(protocol: dict[str, Any], settings: dict[str, str], fields: list[dict[str, Any]]) -> Iterator[str]:
    if protocol["minWriterVersion"] > 7:
        yield f"writer version {protocol['minWriterVersion']}"
    for feature in sorted(set(protocol.get("writerFeatures") or ()) - _WRITER_FEATURES):
        yield f"the feature {feature}"
    if _is_on(settings, "delta.enableChangeDataFeed"):
        yield "delta.enableChangeDataFeed"
    # Expressions are in the SQL of the tool that wrote them, where even "a" may be a column or a text.
    for name in settings:
        if name.startswith(_CONSTRAINT):
            yield f'the CHECK constraint "{name.removeprefix(_CONSTRAINT)}"'
    for field in fields:
        for key, words in _COMPUTED.items():
            if key in field.get("metadata", {}):
                yield f'{words} "{field["name"]}"'


def _is_on(settings: dict[str, str], name: str) -> bool:
    return settings.get(name, "").lower() == "true"


def _seconds(interval: str | None) -> float | None:
    """Of text like "interval 2 weeks". One that cannot be read lets nothing expire."""
    if interval is None:
        return None
    spans = _SPAN.findall(interval.lower())
    return sum(int(count) * _SECONDS[unit] for count, unit in spans) if spans else float("inf")
