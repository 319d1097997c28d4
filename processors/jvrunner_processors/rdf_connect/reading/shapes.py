"""RDF-Connect's shapes. They look like SHACL, but say how to turn a node into an object with named fields."""

from collections import defaultdict
from dataclasses import dataclass

from rdflib import RDF, RDFS, SH, URIRef
from rdflib.term import Node

from jvrunner.language import Description, local_name
from jvrunner_processors.rdf_connect.reading.vocabulary import RDFC

# SHACL 1.2 has these, and rdflib does not list them yet.
_CODE_IDENTIFIER, _CODE_TYPE = URIRef(f"{SH}codeIdentifier"), URIRef(f"{SH}codeType")


@dataclass(frozen=True)
class Field:
    shape: Node
    path: Node
    name: str
    datatype: Node | None
    kind: Node | None
    """Its sh:class."""
    least: int
    most: int | None

    @property
    def is_single(self) -> bool:
        return self.most is not None and self.most <= 1

    @property
    def is_port(self) -> bool:
        return self.kind in (RDFC.Reader, RDFC.Writer)

    @property
    def is_property(self) -> bool:
        """Whether its path is one predicate, and not the node itself or a longer way."""
        return isinstance(self.path, URIRef) and self.path != RDF.nil


class Shapes:
    def __init__(self, description: Description) -> None:
        self._description = description
        self._by_target: defaultdict[Node, list[list[Field]]] = defaultdict(list)
        for target in (SH.targetClass, SH.targetSubjectsOf):
            for shape in description.subjects(target):
                properties = description.values(shape, SH.property)
                fields = [self._field(each) for each in properties if description.value(each, SH.path)]
                for term in description.values(shape, target):
                    self._by_target[term].append(fields)

    def __contains__(self, target: Node) -> bool:
        return target in self._by_target

    def fields(self, target: Node, node: Node | None = None) -> list[Field]:
        """Several shapes of one target are alternatives, of which the first counts that `node` has the values for."""
        choices = self._by_target.get(target, [[]])
        for fields in choices if node else ():
            required = [field for field in fields if field.least and not field.is_port]
            if node and all(self.follow(node, field.path) for field in required):
                return fields
        return choices[0]

    def inherited_fields(self, kind: Node, node: Node | None = None) -> list[Field]:
        """Those of a class and of its superclasses."""
        lineage = [kind]
        for each in lineage:
            lineage += [parent for parent in self._description.values(each, RDFS.subClassOf) if parent not in lineage]
        return list({field.name: field for each in lineage for field in self.fields(each, node)}.values())

    def follow(self, node: Node, path: Node, within: tuple[Node, ...] = ()) -> list[Node]:
        """The values at the end of a SHACL path."""
        description = self._description
        if path in within:
            return []
        within = (*within, path)
        if description.is_list(path):
            reached = [node]
            for step in description.members(path):
                reached = list(dict.fromkeys(end for start in reached for end in self.follow(start, step, within)))
            return reached
        if inverse := description.value(path, SH.inversePath):
            return description.subjects(inverse, node)
        if choices := description.members(description.value(path, SH.alternativePath)):
            return [end for choice in choices for end in self.follow(node, choice, within)]
        return description.values(node, path)

    def _field(self, shape: Node) -> Field:
        description = self._description
        path = description.values(shape, SH.path)[0]
        least, most = (description.text(shape, bound) for bound in (SH.minCount, SH.maxCount))
        return Field(
            shape=shape,
            path=path,
            name=description.text(shape, _CODE_IDENTIFIER) or description.text(shape, SH.name, local_name(path)),
            datatype=description.value(shape, _CODE_TYPE) or description.value(shape, SH.datatype),
            kind=description.value(shape, SH["class"]),
            least=int(least) if least.isdecimal() else 0,
            most=int(most) if most.isdecimal() else None,
        )


def flattened(description: Description, terms: list[Node]) -> list[Node]:
    """With each list replaced by its members."""
    return [each for term in terms for each in (description.members(term) if description.is_list(term) else [term])]
