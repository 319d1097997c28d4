"""What the imported packages define: runners, and classes of processors."""

from rdflib import RDF, RDFS, URIRef
from rdflib.term import Node

from jvrunner.language import Description
from jvrunner_processors.rdf_connect.reading.shapes import Shapes
from jvrunner_processors.rdf_connect.reading.vocabulary import RDFC


class Definitions:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.shapes = Shapes(description)
        self.is_complete = description.readable
        """False if an import is missing. What is then undefined is no further fault."""
        self.runners = description.subjects(RDFC.handlesSubjectsOf)
        handled = {each for runner in self.runners for each in description.values(runner, RDFC.handlesSubjectsOf)}
        self.languages: dict[Node, list[Node]] = {}
        """For each class of processors, the properties like rdfc:jsImplementationOf that make it one."""
        for subject, predicate, value, _ in description.statements():
            implements = value == RDFC.Processor and str(predicate).endswith("ImplementationOf")
            if isinstance(subject, URIRef) and (implements or predicate in handled):
                self.languages.setdefault(subject, []).append(predicate)

    def kind(self, node: Node) -> Node | None:
        """The class of processors that `node` is an instance of."""
        return next((kind for kind in self.description.values(node, RDF.type) if kind in self.languages), None)

    def instances(self) -> list[Node]:
        return self.description.instances(*self.languages)

    def language(self, kind: Node, runner: Node) -> Node | None:
        """The property by which `runner` handles the class, if it does."""
        handled = self.description.values(runner, RDFC.handlesSubjectsOf)
        return next((language for language in self.languages[kind] if language in handled), None)

    def runners_of(self, kind: Node) -> list[Node]:
        return [runner for runner in self.runners if self.language(kind, runner)]

    def comment(self, kind: Node) -> str:
        # Many packages write rdfs:description, which RDFS lacks.
        sources = (RDFS.comment, URIRef(f"{RDFS}description"), RDFS.label)
        return next(filter(None, (self.description.text(kind, source) for source in sources)), "")
