"""Writes Turtle and TriG."""

import re
import string

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import concatenate
from jvrunner.values.arrays import only
from jvrunner_processors.rdf.quads import prefixes_of
from jvrunner_processors.rdf.terms import RDF, XSD, inside, split_last
from jvrunner_processors.rdf.writers.layout import Writer, default_and_named, nested, starts_of

_NAME = f"{string.ascii_letters}{string.digits}_-"


class Turtle(Writer):
    """A prefix is declared before the batch that first uses it."""

    def __init__(self) -> None:
        self._prefixes: dict[str, str] = {}
        """By namespace."""
        self._used: dict[str, None] = {}

    def write(self, quads: pa.RecordBatch) -> bytes:
        for name, namespace in {**prefixes_of(quads), "xsd": XSD}.items():
            if name not in self._prefixes.values() and re.fullmatch(r"([A-Za-z][\w-]*)?", name, re.ASCII):
                self._prefixes.setdefault(namespace, name)
        declared = len(self._used)
        blocks = [self._block(part) for part in default_and_named(quads)]
        lines = [f"@prefix {self._prefixes[namespace]}: <{namespace}> .\n" for namespace in list(self._used)[declared:]]
        if lines:
            lines.append("\n")
        return b"".join(["".join(lines).encode(), *blocks])

    def _block(self, quads: pa.RecordBatch) -> pa.Buffer:
        subject, predicate, value, graph = quads.columns
        keys = [subject, predicate] if graph.null_count else [graph, subject, predicate]
        *in_graph, new_subject, new_predicate = starts = starts_of(keys)
        verbs = predicate.dictionary_encode()
        is_type = pc.equal(verbs.dictionary, f"<{RDF}type>")
        names = self._short(only(pc.invert(is_type), verbs.dictionary)).fill_null("a")
        return nested(
            starts,
            [
                *(concatenate(self._short(only(new, graph)), " {\n") for new in in_graph),
                concatenate(self._short(only(new_subject, subject)), " "),
                only(new_predicate, concatenate(names, " ").take(verbs.indices)),
                self._short(value),
            ],
            [", ", " ;\n    ", " .\n", " .\n}\n"],
        )

    def _short(self, terms: pa.Array) -> pa.Array:
        """With prefixed names for the IRIs, those of datatypes too, whose last part needs no escapes."""
        ends_in_iri = pc.and_not(pc.ends_with(terms, ">"), pc.ends_with(terms, ">>")).fill_null(False)
        before, iris = split_last(terms.filter(ends_in_iri), "<")
        distinct = iris.dictionary_encode()
        names, stems = concatenate("<", distinct.dictionary), pc.ascii_rtrim(distinct.dictionary, _NAME + ">")
        for namespace in stems.filter(pc.is_in(stems, pa.array(list(self._prefixes)))).unique().to_pylist():
            self._used[namespace] = None
            local = inside(only(pc.equal(stems, namespace), distinct.dictionary), len(namespace.encode()), 1)
            usable = only(pc.invert(pc.starts_with(local, "-")), local)
            names = pc.coalesce(concatenate(f"{self._prefixes[namespace]}:", usable), names)
        return pc.replace_with_mask(terms, ends_in_iri, concatenate(before, names.take(distinct.indices)))
