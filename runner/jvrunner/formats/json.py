"""Finds the records of JSON and JSON Lines, and makes batches of them that each have the keys of their own records."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from jvrunner import Failure, did_you_mean, quoted
from jvrunner.formats.error_objects import holds_records, json_value, refuse_error
from jvrunner.formats.headers import folded, positions_of
from jvrunner.formats.json_blocks import Block, Text, blocks_of_lines, blocks_of_list, members_by_key, whole
from jvrunner.formats.pages import refuse_page
from jvrunner.formats.tabulating import Tabulator
from jvrunner.formats.text import decoded, utf8_of
from jvrunner.formats.threads import in_threads
from jvrunner.rows import found_at
from jvrunner.schema import KeyPath, RowType

_LIST_OF_OBJECTS = re.compile(rb"\[\s*\{")
_LIST = re.compile(rb"\s*\[")
_EMPTY_LIST = re.compile(rb"\[\s*\]")
_USUAL_KEY = re.compile(
    "data|results?|items|records|rows|features|values?|entries|elements|objects|hits|docs|documents|content|list",
    re.IGNORECASE,
)
_REMARKS = re.compile("error|warning|^(?:messages|faults|_?links)$", re.IGNORECASE)
_MOST_NAMED = 10


def tabulator_for(row_type: RowType | None, new_columns: str, *, are_events: bool = False) -> Tabulator:
    keys = frozenset(folded(column.keys[0]) for column in row_type.columns) if row_type else frozenset()
    return Tabulator(keys, new_columns, are_events)


@dataclass
class JsonReading:
    """The properties are those of `TableReading`."""

    columns: RowType | None
    records: KeyPath
    format: str | None
    encoding: str
    new_columns: str
    events: bool
    keeps_json: bool
    has_null_values: bool

    def read(self, name: str, kind: str, start: bytes, chunks: Iterable[bytes]) -> Iterator[Any]:
        """Batches and rejections. `start` is the first of the bytes, and `kind` the format that they seem to have."""
        opening = start.decode(self.encoding, errors="replace").lstrip("\ufeff \t\r\n")
        if not self.events:
            self._refuse_what_is_not_data(name, opening)
        data = map(utf8_of, decoded(name, chunks, self.encoding, keep_utf8=True))
        if _has_lines(opening, kind):
            return self._tabulated(name, blocks_of_lines(name, data))
        if opening.startswith("[") and not self.records:
            return self._tabulated(name, blocks_of_list(name, data))
        keys, blocks = self._blocks_of_document(name, whole(name, data))
        items = self._tabulated(name, blocks)
        return items if self.events else found_at(items, keys)

    def _tabulated(self, name: str, blocks: Iterator[Block]) -> Iterator[Any]:
        if not (self.events or self._first_keys()):
            from jvrunner.formats.json_passes import tabulated

            return tabulated(name, blocks, keeps_json=self.keeps_json)
        tabulator = tabulator_for(self.columns, self.new_columns, are_events=self.events)
        if self.columns and self.new_columns == "ignore" and not (self.events or self.has_null_values):
            from jvrunner.formats.json_declared import declared

            return declared(name, blocks, tabulator, self.columns)
        return chain.from_iterable(in_threads(lambda block: list(tabulator.batches(name, block)), blocks))

    def _refuse_what_is_not_data(self, name: str, opening: str) -> None:
        if not opening.startswith(("{", "[")):
            refuse_page(name, opening)
        elif opening.startswith("{") and isinstance(document := json_value(opening), dict):
            refuse_error(name, document, self.records, self._first_keys())
            is_named_csv = name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
            if is_named_csv and not (self.format or self.records or any(map(holds_records, document.values()))):
                raise Failure(f'{name} is JSON, not CSV; if it is the data, set jvm:format "json"')

    def _blocks_of_document(self, name: str, document: bytes) -> tuple[KeyPath, Iterator[Block]]:
        """With the keys that lead to the records."""
        keys = self.records
        value: Text = document
        members = members_by_key(name, value)
        for key in self.records:
            members = members if value is document else members_by_key(name, value)
            if key not in members:
                hint = did_you_mean(key, members, '"')
                raise Failure(f'jvm:records leads to "{key}", which {name} lacks there{hint}')
            value = members[key]
        if not self.records and not self.events and (key_of_list := self._key_of_records(name, members)) is not None:
            keys, value = (key_of_list,), members[key_of_list]
        if _LIST.match(value):
            return keys, blocks_of_list(name, [bytes(value)])
        return keys, iter([Block.starting_at(1, bytes(value).strip().replace(b"\n", b"\t") + b"\n", 1)])

    def _key_of_records(self, name: str, members: dict[str, Text]) -> str | None:
        """None if the object is itself the record."""
        wanted = self._first_keys(needed=True)
        if wanted and len(positions_of(wanted, list(members))) == len(wanted):
            return None
        lists = [key for key, text in members.items() if _LIST_OF_OBJECTS.match(text)]
        if len(lists) > 1:
            raise Failure(f"{name} has the lists {quoted(lists)}; pick one with jvm:records")
        key = lists[0] if lists else self._key_of_no_records(members)
        if key is not None and not wanted:
            notice = f'{name}: the list "{key}" is taken for the records'
            if others := [other for other in members if other != key]:
                notice += f", which leaves out {quoted(others[:_MOST_NAMED])}"
            logging.getLogger("jvrunner").info("%s", notice)
        return key

    def _key_of_no_records(self, members: dict[str, Text]) -> str | None:
        """That of an empty list which stands where the records would, as the "errors" of an answer do not."""
        empty = [key for key, text in members.items() if _EMPTY_LIST.match(text) and not _REMARKS.search(key)]
        declared = self._first_keys()
        if declared and not positions_of(declared, list(members)):
            return next(iter(empty), None)
        return next(filter(_USUAL_KEY.fullmatch, empty), None)

    def _first_keys(self, *, needed: bool = False) -> list[str]:
        columns = self.columns.columns if self.columns else ()
        return list(dict.fromkeys(column.keys[0] for column in columns if not (needed and column.optional)))


def _has_lines(opening: str, kind: str) -> bool:
    """Under the name of JSON Lines, a file may yet hold one list of objects, and under that of JSON, lines."""
    first, _, rest = opening.strip().partition("\n")
    if kind != "jsonl" and not rest:
        return False
    with suppress(ValueError, RecursionError):
        value = json.loads(first, parse_int=len)
        if rest:
            return kind == "jsonl" or isinstance(value, dict)
        return not holds_records(value)
    return kind == "jsonl" and not re.match(r"\[\s*\{", opening)
