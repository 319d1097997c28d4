"""Follows a key path into nested values, whether they are typed or JSON."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, did_you_mean, quoted
from jvrunner.formats.unifying import JSON
from jvrunner.rows.json_texts import LIST, OBJECT, Objects, kinds_of, members_of, objects_of, starting, texts_of
from jvrunner.rows.nested import flattened, is_list
from jvrunner.values.arrays import only

_MOST_REMEMBERED = 50


class Nested:
    """Values that paths lead into. Paths that begin alike share the work."""

    def __init__(self, values: pa.Array) -> None:
        self.values = values
        self._steps: dict[str, tuple[Nested, Collection[str]]] = {}

    def step(self, key: str) -> tuple["Nested", Collection[str]]:
        """The values under `key`, and the keys that there are. A number is also a position in a list, from 0."""
        if key not in self._steps:
            values, keys = self._under(key)
            self._steps[key] = Nested(values), keys
        return self._steps[key]

    @cached_property
    def _parsed(self) -> tuple[pa.Array, Objects]:
        texts = texts_of(self.values)
        return texts, objects_of(starting(texts, OBJECT))

    def _under(self, key: str) -> tuple[pa.Array, Collection[str]]:
        values, kind, is_position = self.values, self.values.type, key.isascii() and key.isdigit()
        if isinstance(kind, pa.JsonType):
            texts, objects = self._parsed
            if not (is_position and LIST in kinds_of(texts)):
                return JSON.wrap_array(objects.texts(key)), objects.keys
            members = _member(members_of(starting(texts, LIST)), int(key))
            return pc.coalesce(members, objects.texts(key)).cast(JSON), [key]
        if pa.types.is_struct(kind):
            return (pc.struct_field(values, [key]) if key in kind.names else pa.nulls(len(values))), kind.names
        if pa.types.is_map(kind) and kind.key_type == pa.string():
            return pc.map_lookup(values, key, "last"), values.keys.unique().to_pylist()
        if is_position and is_list(kind):
            return _member(values, int(key)), [key]
        return pa.nulls(len(values)), ()


class PathFinder:
    """For one column of one file. It remembers what it met, since a path that no record has is a mistake."""

    def __init__(self, path: Sequence[str]) -> None:
        self._path = path
        self._found = 1
        """How many of the keys some record had."""
        self._instead: dict[int, set[str]] = {}
        """The other keys that were met in place of each."""

    def follow(self, nested: Nested) -> pa.Array:
        """From the values of the first key. Null where the path ends early."""
        for step, key in enumerate(self._path[1:], 1):
            if nested.values.null_count == len(nested.values):
                return pa.nulls(len(nested.values))
            nested, keys = nested.step(key)
            if key in keys:
                self._found = max(self._found, step + 1)
            elif len(instead := self._instead.setdefault(step, set())) < _MOST_REMEMBERED:
                instead.update(islice(keys, _MOST_REMEMBERED))
        return nested.values

    def require_found(self, source: str) -> None:
        if self._found < len(self._path) and (instead := self._instead.get(self._found)) is not None:
            key, parent = self._path[self._found], ".".join(self._path[: self._found])
            hint = did_you_mean(key, instead, '"') or (f"; it has {quoted(sorted(instead)[:20])}" if instead else "")
            raise Failure(f'no "{parent}" in {source} has the key "{key}"{hint}')


def _member(lists: pa.Array, position: int) -> pa.Array:
    offsets, members = flattened(lists)
    positions = pc.add(offsets[:-1].cast(pa.int64()), position)
    return members.take(only(pc.less(positions, offsets[1:]), positions))
