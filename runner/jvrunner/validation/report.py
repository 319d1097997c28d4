"""The SHACL validation report of a pipeline, as Turtle."""

from collections.abc import Iterable

from rdflib import RDF, SH, BNode, Graph, Literal, URIRef
from rdflib.term import Node

from jvrunner.diagnostics import Diagnostic
from jvrunner.graph.description import Description
from jvrunner.graph.vocabulary import JVM


def turtle_report(description: Description, shacl: Graph, others: Iterable[Diagnostic]) -> str:
    """pySHACL's report without secrets, with a result added for each fault that it could not see."""

    def redacted(term: Node) -> Node:
        if isinstance(term, Literal | URIRef) and (safe := description.secrets.redact(term)) != str(term):
            return Literal(safe)
        return term

    graph = Graph(bind_namespaces="none")
    for prefix, namespace in description.prefixes.items():
        graph.bind(prefix, namespace)
    for subject, predicate, value in shacl:
        graph.add((subject, predicate, redacted(value)))
    report = graph.value(None, RDF.type, SH.ValidationReport) or BNode()
    graph.add((report, RDF.type, SH.ValidationReport))
    for fault in others:
        result = BNode()
        graph.add((report, SH.result, result))
        graph.add((result, RDF.type, SH.ValidationResult))
        graph.add((result, SH.resultSeverity, SH.Violation if fault.severity == "error" else SH.Warning))
        graph.add((result, SH.focusNode, URIRef(description.path.absolute().as_uri())))
        graph.add((result, SH.sourceConstraintComponent, JVM[fault.kind]))
        graph.add((result, SH.resultMessage, redacted(Literal(f"{fault.location}: {fault.message}"))))
    graph.set((report, SH.conforms, Literal((report, SH.result, None) not in graph)))
    return graph.serialize(format="turtle")
