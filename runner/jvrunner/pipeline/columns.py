"""Follows the columns of tables down the channels, so that a missing or ill-typed one shows before a run.

Declarations say how: a writer `jvm:keepsColumns`, and a property's `jvm:syntax` tells whether it declares
columns, names one that must exist, or adds one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from rdflib.term import Node

from jvrunner.diagnostics import Diagnostic, did_you_mean, quoted
from jvrunner.graph.catalog import Declaration, Property
from jvrunner.graph.description import Description
from jvrunner.graph.vocabulary import JVM
from jvrunner.schema import ExpressionError, RowType, Transform, ValueType
from jvrunner.schema.checking import SHEET_ROW, check
from jvrunner.schema.rdf import find_column
from jvrunner.schema.types import converts
from jvrunner.validation.wiring import Link

Columns = Mapping[str, str]
"""The built-in type of each column."""


class ColumnFlow:
    def __init__(
        self,
        description: Description,
        processors: dict[Node, Declaration],
        values: dict[Node, dict[str, Any]],
    ) -> None:
        self.description, self.processors, self.values = description, processors, values

    def follow(self, wired: list[Link]) -> None:
        feeds = defaultdict(list)
        for link in wired:
            feeds[link.consumer].append(link)
            self._check_answers(link)
        written: dict[Node, Columns | None] = {}
        feeders = {node: [link.producer for link in feeds[node]] for node in self.processors}
        with suppress(CycleError):
            for node in TopologicalSorter(feeders).static_order():
                arriving = [written[f.producer] if f.writer.name == "output" else None for f in feeds[node]]
                for columns in arriving or [None]:
                    self._check(node, columns)
                agreed = arriving[0] if arriving and arriving.count(arriving[0]) == len(arriving) else None
                written[node] = None if node in self.description.faulty else self._written(node, agreed)

    def _given(self, node: Node, *syntaxes: Node) -> Iterator[tuple[Property, Any]]:
        for declared in self.processors[node].properties.values():
            if declared.syntax in syntaxes and declared.name in self.values[node]:
                yield declared, self.values[node][declared.name]

    def _transform(self, node: Node) -> Transform | None:
        return next((value for value in self.values[node].values() if isinstance(value, Transform)), None)

    def _written(self, node: Node, read: Columns | None) -> Columns | None:
        for _, row in self._given(node, JVM.Columns):
            return dict(row.bases())
        port = self.processors[node].writers.get("output")
        if read is None or port is None or self.description.get(port.node, JVM.keepsColumns) is not True:
            return None
        transform = self._transform(node)
        if transform is None or not isinstance(transform.output, ValueType):
            return read
        return {**read, **{name: transform.output.base for _, name in self._given(node, JVM.NewColumn)}}

    def _check(self, node: Node, columns: Columns | None) -> None:
        description = self.description
        hint = f"its table has {quoted(list(columns)[:30])}" if columns else ""
        for declared, problem in self._problems(node, columns):
            message = f"{description.show(declared.path)} of {description.title(node)} {problem}"
            description.report("wrong-column", message, hint, node, declared.path)
        for _, mapping in self._given(node, JVM.Mapping):
            for name, location in mapping.columns.items():
                if columns is not None and find_column(name, columns) is None:
                    message = f"the mapping of {description.title(node)} {_absent(name, columns)}"
                    description.diagnostics.append(Diagnostic(location, "wrong-column", message, hint))

    def _check_answers(self, link: Link) -> None:
        """What a query's writer carries is not in its declaration, but follows from the query's form."""
        show, title, wanted = self.description.show, self.description.title, link.reader.carries
        for _, query in self._given(link.producer, JVM.Sparql):
            if wanted and link.writer.carries is None and wanted != (sent := JVM[query.gives]):
                message = f"{title(link.producer)} writes {show(sent)}, but {title(link.consumer)} reads {show(wanted)}"
                hint = "CONSTRUCT and DESCRIBE give quads; SELECT and ASK give a table"
                self.description.report_wiring("mismatched-ports", message, hint, link.node)

    def _problems(self, node: Node, columns: Columns | None) -> Iterator[tuple[Property, str]]:
        transform = self._transform(node)
        for declared, names in self._given(node, JVM.TransformInput):
            if transform:
                yield from ((declared, problem) for problem in _misfits(transform, names, columns or {}))
        for declared, parser in self._given(node, JVM.RowParser):
            row = next((row for _, row in self._given(node, JVM.Columns)), parser.output)
            if [port.type.base for port in parser.inputs] != [SHEET_ROW] or parser.expression.operator != "row":
                yield declared, "must take one SheetRow and give a row, like { name: asText (r . 0) }"
            elif row.bases() != parser.output.bases():
                yield declared, "gives a row of another type than its columns"
        if columns is None:
            return
        for declared, names in self._given(node, JVM.ColumnName, JVM.TransformInput):
            for name in [names] if isinstance(names, str) else names:
                if name not in columns:
                    yield declared, _absent(name, columns)
        for declared, condition in self._given(node, JVM.Condition):
            try:
                check(condition, columns, "boolean")
            except ExpressionError as error:
                yield declared, f"is wrong: {error}"


def _absent(name: str, columns: Columns) -> str:
    return f'names the column "{name}", which is not there' + did_you_mean(name, columns, '"')


def _misfits(transform: Transform, names: list[str], columns: Columns) -> Iterator[str]:
    if isinstance(transform.output, RowType) or any(port.type.base == SHEET_ROW for port in transform.inputs):
        yield "cannot feed a transform that parses whole rows"
    elif len(names) != len(transform.inputs):
        yield f"names {len(names)} columns, but its transform takes {len(transform.inputs)}"
    for name, port in zip(names, transform.inputs, strict=False):
        if name in columns and not converts(columns[name], port.type.base):
            yield f'gives "{name}", which is {columns[name]}, where its transform takes {port.type.base}'
