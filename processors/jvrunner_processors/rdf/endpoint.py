"""Sends quads to a SPARQL server. It has no staging of its own, so a commit is one request."""

import re
import shutil
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import IO
from urllib.parse import urlencode

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Processor, Target, Written
from jvrunner.rows import concatenate
from jvrunner.values.arrays import only
from jvrunner_processors.rdf.quads import as_nquads, as_statements, checked, in_batches, in_default_graph
from jvrunner_processors.rdf.server import Server
from jvrunner_processors.rdf.writers.layout import default_and_named, nested, starts_of


class RemoteGraphs(Target):
    """Collects the body of the request in a temporary file. A transaction in which nothing arrives sends none."""

    remote = True
    takes_streams = True

    def __init__(self, server: Server, graph: str | None, replace: bool) -> None:
        self.server, self.replace = server, replace
        self.graph = graph and f"<{graph}>"
        self.graphs: dict[str | None, None] = {}
        self.count = 0

    def __str__(self) -> str:
        return f"{self.graph} at {self.server}" if self.graph else str(self.server)

    @cached_property
    def staged(self) -> IO[bytes]:
        return tempfile.TemporaryFile()

    def add(self, message: object) -> None:
        # Parsed and written anew, since a term from a plugin could otherwise end the data and begin a command.
        for quads in in_batches(as_statements(checked(message), trusted=False)):
            if self.graph:
                quads = quads.set_column(3, "graph", quads["graph"].fill_null(self.graph))
                self.graphs[self.graph] = None
            if len(blank := quads["graph"].filter(pc.starts_with(quads["graph"], "_"))):
                raise Failure(f"a server takes only IRIs as the names of graphs, not the blank node {blank[0]}")
            self.graphs |= dict.fromkeys(quads["graph"].unique().to_pylist())
            self.staged.write(self.text(quads) if quads.num_rows else b"")
            self.count += quads.num_rows

    def text(self, quads: pa.RecordBatch) -> bytes | pa.Buffer:
        raise NotImplementedError

    def send(self) -> None:
        raise NotImplementedError

    def commit(self) -> Iterable[Written]:
        if not self.graphs:
            return []
        self.staged.seek(0)
        self.send()
        written = Written(str(self), self.count, address=str(self.server), unit="quad")
        self.abort()
        return [written]

    def abort(self) -> None:
        if staged := self.__dict__.pop("staged", None):
            staged.close()
        self.graphs, self.count = {}, 0


class Update(RemoteGraphs):
    _HEADERS = (("Content-Type", "application/sparql-update"),)

    def text(self, quads: pa.RecordBatch) -> bytes:
        text = b"".join(map(_block, default_and_named(quads)))
        # SPARQL 1.1 expands \u before it parses, even where the backslash is the second half of an escaped one.
        return re.sub(rb"\\\\([uU]?)", lambda m: rb"\\\U%08X" % ord(m[1]) if m[1] else m[0], text)

    def prepare(self, receipts: Collection[str]) -> None:
        if not self.graphs:
            return
        self.server.request("POST", b"INSERT DATA {}", self._HEADERS)
        names = (f"GRAPH {graph}" if graph else "DEFAULT" for graph in self.graphs if self.replace)
        with self.staged as data:
            self.staged = tempfile.TemporaryFile()  # noqa: SIM115 (abort closes it)
            self.staged.write("".join(f"DROP SILENT {name} ;\n" for name in names).encode() + b"INSERT DATA {\n")
            data.seek(0)
            shutil.copyfileobj(data, self.staged)
        self.staged.write(b"}\n")

    def send(self) -> None:
        self.server.request("POST", self.staged, self._HEADERS, changes=True)


class GraphStore(RemoteGraphs):
    def text(self, quads: pa.RecordBatch) -> pa.Buffer:
        if len(self.graphs) > 1:
            one, other, *_ = (graph or "the default graph" for graph in self.graphs)
            problem = f"the Graph Store Protocol writes one graph at a time, but there are {one} and {other}"
            raise Failure(f'{problem}\n  use jvm:protocol "update"')
        return as_nquads(in_default_graph(quads))

    def prepare(self, receipts: Collection[str]) -> None:
        if self.graphs:
            self.server.request("HEAD", query=self._query(), fine=(400, 404, 405, 406, 501))

    def send(self) -> None:
        # N-Triples is Turtle, which is the format that the protocol makes every server take.
        headers = [("Content-Type", "text/turtle")]
        self.server.request("PUT" if self.replace else "POST", self.staged, headers, self._query(), changes=True)

    def _query(self) -> str:
        graph = next(iter(self.graphs))
        return urlencode({"graph": graph[1:-1]}) if graph else "default"


def _block(quads: pa.RecordBatch) -> pa.Buffer:
    subject, predicate, value, graph = quads.columns
    if graph.null_count:
        return as_nquads(quads)
    starts = starts_of([graph])
    texts = [concatenate("GRAPH ", only(starts[0], graph), " {\n"), concatenate(subject, " ", predicate, " ", value)]
    return nested(starts, texts, [" .\n", " .\n}\n"])


@dataclass
class SparqlLoader(Processor):
    url: str
    protocol: str
    mode: str
    authentication: str
    headers: list[dict[str, str]]
    timeout: float
    graph: str | None = None
    username: str | None = None
    password: str = ""
    token: str | None = None

    async def run(self) -> None:
        headers = [(header["name"], header["value"]) for header in self.headers]
        headers += [("Authorization", f"Bearer {self.token}")] if self.token else []
        login = None if self.username is None else (self.username, self.password)
        server = Server(self.url, tuple(headers), login, self.authentication == "digest", self.timeout)
        kind = Update if self.protocol == "update" else GraphStore
        target = self.enlist(kind, server, self.graph, self.mode == "replace")
        async for message in self.get_reader():
            await target.call(target.add, message)
