"""The Graph Store Protocol. A request carries one graph, so each loader may have only one."""

import tempfile
import uuid
from typing import IO
from urllib.parse import urlencode

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Receipts
from jvrunner_processors.rdf.publishing.store import Request, outcome_of, outcome_unknown
from jvrunner_processors.rdf.publishing.target import Graph, RemoteGraphs, Settings
from jvrunner_processors.rdf.quads import as_nquads, in_default_graph

_TYPE = "text/turtle"
"""N-Triples is Turtle, which is the format that the protocol makes every server take."""
_NO_ANSWER_TO_HEAD = (400, 404, 405, 406, 501)


def _query(graph: Graph) -> str:
    return urlencode({"graph": graph[1:-1]}) if graph else "default"


class GraphStore(RemoteGraphs):
    nonsense = Request("POST", _TYPE, b"jvrunner tests whether this is refused", _query("<urn:jvrunner:staging:test>"))

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._bodies: dict[Graph, IO[bytes]] = {}
        self._graph_of_loader: dict[str, Graph] = {}
        self._has_blank_nodes = False

    def stage(self, loader: str, quads: pa.RecordBatch) -> None:
        graphs = quads["graph"].unique().to_pylist()
        graph = self._graph_of_loader.setdefault(loader, self.graph or graphs[0])
        if others := [each for each in graphs if each != graph]:
            one, other = (each or "the default graph" for each in (graph, others[0]))
            problem = f"the Graph Store Protocol writes one graph at a time, but there are {one} and {other}"
            raise Failure(f'{problem}\n  use jvm:protocol "update"')
        if graph not in self._bodies:
            self._bodies[graph] = tempfile.TemporaryFile()  # noqa: SIM115 (abort closes it)
        self._bodies[graph].write(as_nquads(in_default_graph(quads)))
        self._has_blank_nodes |= any(pc.match_substring(terms, "_:").true_count for terms in quads.columns)

    def probe(self) -> None:
        self.store.ask(Request("HEAD", query=_query(next(iter(self.graphs), self.graph))), fine=_NO_ANSWER_TO_HEAD)

    def finish(self, receipts: Receipts) -> None:
        """Some servers empty a graph before they read what replaces it, so a staging graph shows what they refuse."""
        if not (self.replaces_rows and self.settings.staging):
            return
        for body in self._bodies.values():
            staging = _query(f"<urn:jvrunner:staging:{uuid.uuid4()}>")
            try:
                self.store.write(Request("PUT", _TYPE, body, staging))
            finally:
                self.store.tidy(Request("DELETE", query=staging))

    def send(self) -> None:
        method = "PUT" if self.replaces_rows else "POST"
        repeatable = self.replaces_rows or not self._has_blank_nodes
        for done, graph in enumerate(self.graphs):
            try:
                self.store.write(Request(method, _TYPE, self._bodies.get(graph, b""), _query(graph), repeatable))
            except Failure as failure:
                raise (outcome_unknown(failure) if done else outcome_of(failure)) from failure

    def abort(self) -> None:
        super().abort()
        bodies, self._bodies, self._graph_of_loader, self._has_blank_nodes = self._bodies, {}, {}, False
        for body in bodies.values():
            body.close()
