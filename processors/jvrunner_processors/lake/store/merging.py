"""Works out which of a measure's files have to be rewritten, for it to take staged parts."""

from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jvrunner_processors.lake.store.changes import Change
from jvrunner_processors.lake.store.disk import Scratch
from jvrunner_processors.lake.store.keys import among
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.store.parts import Part, make_part
from jvrunner_processors.lake.store.snapshot import Snapshot


def merge(snapshot: Snapshot, staged: Mapping[Part, pa.Schema], layout: Layout, scratch: Scratch) -> Change:
    """`staged` has the new parts, oldest first, with their columns."""

    def rewritten(part: Part) -> Part:
        return make_part(part.read(layout.schema), layout, scratch)

    new = [rewritten(part) if _retyped(schema, layout.schema) else part for part, schema in staged.items()]
    widened = _retyped(snapshot.layout.schema, layout.schema) if snapshot.layout else set()
    if not widened and not layout.key:
        return Change("WRITE", layout, new)
    stored = parts = list(snapshot.parts.values())
    if widened:
        # The protocol that every reader knows has no way to widen a column in place.
        parts = [rewritten(part) if widened & set(pq.read_schema(part.path).names) else part for part in stored]
    for part in new:
        older = _without_keys_of(part, parts, layout, scratch) if layout.key else parts
        parts = [*older, part]
    before, after = set(stored), set(parts)
    added, removed = [part for part in parts if part not in before], [part for part in stored if part not in after]
    return Change("WRITE", layout, added, removed)


def _retyped(old: pa.Schema, new: pa.Schema) -> set[str]:
    if old.equals(new):
        return set()
    return {field.name for field in old if field.type != new.field(field.name).type}


def _without_keys_of(newer: Part, parts: list[Part], layout: Layout, scratch: Scratch) -> Iterator[Part]:
    key = pa.schema(layout.schema.field(name) for name in layout.key)
    new_keys = None
    for part in parts:
        replaced = None
        if part.may_share(newer, layout.key):
            new_keys = new_keys or newer.read(key)
            replaced = among(part.read(key), new_keys)
        if replaced is None:
            yield part
        elif replaced.false_count:
            yield make_part(part.read(layout.schema).filter(pc.invert(replaced)), layout, scratch)
