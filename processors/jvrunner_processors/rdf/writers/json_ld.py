"""Writes JSON-LD."""

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import concatenate
from jvrunner.values.arrays import only
from jvrunner_processors.rdf.terms import inside
from jvrunner_processors.rdf.writers.layout import Writer, default_and_named, nested, plain_parts, starts_of


class JsonLd(Writer):
    """The expanded form. The escapes of N-Triples are JSON's too."""

    beginning, ending = b"[", b"\n]\n"

    def __init__(self) -> None:
        self._separator = b"\n"

    def write(self, quads: pa.RecordBatch) -> bytes:
        text = self._separator + b"".join(map(self._block, default_and_named(quads)))[:-2]
        self._separator = b",\n"
        return text

    def _block(self, quads: pa.RecordBatch) -> pa.Buffer:
        # A key may come only once in an object, so each subject's values of one predicate must be together.
        nodes = pc.cumulative_sum(starts_of([quads["graph"].fill_null(""), quads["subject"]])[1].cast(pa.int32()))
        order = pa.table({"node": nodes, "key": quads["predicate"].dictionary_encode().indices})
        quads = quads.take(pc.sort_indices(order, [("node", "ascending"), ("key", "ascending")]))
        subject, predicate, value, graph = quads.columns
        keys = [subject, predicate] if graph.null_count else [graph, subject, predicate]
        *in_graph, new_subject, new_predicate = starts = starts_of(keys)
        parts = plain_parts(value, "JSON-LD")
        kind = pc.coalesce(concatenate('","@type":"', parts.datatype), concatenate('","@language":"', parts.language))
        literals = concatenate('{"@value":"', parts.text, kind.fill_null(""), '"}')
        return nested(
            starts,
            [
                *(concatenate('{"@id":"', _identifiers(only(new, graph)), '","@graph":[\n') for new in in_graph),
                concatenate('{"@id":"', _identifiers(only(new_subject, subject)), '",'),
                concatenate('"', inside(only(new_predicate, predicate), 1, 1), '":['),
                pc.coalesce(literals, concatenate('{"@id":"', pc.coalesce(parts.iri, parts.blank), '"}')),
            ],
            [",", "],", "]},\n", "]}]},\n"],
        )


def _identifiers(nodes: pa.Array) -> pa.Array:
    return pc.ascii_trim(nodes, "<>")
