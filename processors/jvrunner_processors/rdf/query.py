"""Runs a SPARQL query over quads."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyoxigraph as ox

from jvrunner import Processor
from jvrunner_processors.rdf.quads import Budget, as_statements, in_batches, in_default_graph, labelled, prefixes_of
from jvrunner_processors.rdf.solutions import as_table
from jvrunner_processors.rdf.sparql import Sparql


@dataclass
class SparqlQuery(Processor):
    query: Sparql
    merge_graphs: bool
    max_quads: int

    async def run(self) -> None:
        await self.pump(self._answer)

    def _answer(self, messages: Iterator[object]) -> Iterator[pa.RecordBatch]:
        store, prefixes = ox.Store(), dict(self.query.prefixes)
        has_input = False
        for quads in map(Budget(self.max_quads).admit, messages):
            has_input = True
            # Store.load would give the blank nodes of each batch new names.
            store.bulk_extend(as_statements(in_default_graph(quads) if self.merge_graphs else quads))
            prefixes = prefixes_of(quads) | prefixes
        # An empty graph is a batch with no rows. No batch at all comes from a validator that has held all back.
        if not has_input:
            return
        result = store.query(self.query.text, prefixes=dict(self.query.prefixes))
        if isinstance(result, ox.QueryTriples):
            yield from (labelled(quads, "", prefixes) for quads in in_batches(result, ox.RdfFormat.N_TRIPLES))
        elif isinstance(result, ox.QueryBoolean):
            yield pa.record_batch({"answer": [bool(result)]})
        else:
            yield from as_table(result)
