"""What the formats share: runs of quads with the same graph, subject or predicate are written as one."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure
from jvrunner_processors.rdf.quads import as_nquads
from jvrunner_processors.rdf.terms import (
    Parts,
    written,
)


class Writer:
    """N-Triples and N-Quads, and what the other formats override."""

    beginning = ending = b""

    def write(self, quads: pa.RecordBatch) -> bytes | pa.Buffer:
        """`quads` is not empty."""
        return as_nquads(quads)


def default_and_named(quads: pa.RecordBatch) -> list[pa.RecordBatch]:
    """The quads of the default graph and the others, where there are any."""
    named = quads["graph"].is_valid()
    return [quads.filter(pc.invert(named)), quads.filter(named)] if 0 < named.true_count < len(named) else [quads]


def starts_of(keys: Sequence[pa.Array]) -> list[pa.Array]:
    """For each key, outermost first, the rows where a run of it begins."""
    changes = (pa.concat_arrays([pa.array([True]), pc.not_equal(key[1:], key[:-1])]) for key in keys)
    return list(accumulate(changes, pc.or_))


def nested(starts: Sequence[pa.Array], texts: Sequence[pa.Array], endings: Sequence[str]) -> pa.Buffer:
    """Each row's `texts` without nulls, followed by the ending for the number of runs that end at that row."""
    begun = reduce(pc.add, (each.cast(pa.int8()) for each in starts))
    ended = pa.concat_arrays([begun[1:], begun[:1]])
    return written(*texts, pa.array(endings).take(ended))


def plain_parts(objects: pa.Array, title: str) -> Parts:
    parts = Parts.of(objects)
    if parts.triple.null_count < len(objects) or pc.match_substring(parts.language, "--").true_count:
        raise Failure(f"{title} is written without the triple terms and text directions of RDF 1.2; use Turtle")
    return parts
