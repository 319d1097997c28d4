"""Checks each processor, and freezes it into the `Instance` that a run needs."""

from rdflib import BNode, Literal, URIRef
from rdflib.term import Node

from jvrunner import shown_path
from jvrunner.language import JVM, Catalog, Description, local_file
from jvrunner_processors.rdf_connect.model import Instance, Runner
from jvrunner_processors.rdf_connect.reading.arguments import Arguments
from jvrunner_processors.rdf_connect.reading.assigning import Assignment
from jvrunner_processors.rdf_connect.reading.definitions import Definitions
from jvrunner_processors.rdf_connect.reading.sending import pipeline_text
from jvrunner_processors.rdf_connect.reading.vocabulary import RDFC, escaped_iri
from jvrunner_processors.rdf_connect.reading.wiring import READING, WRITING, Wiring


def arguments_of(definitions: Definitions, assignment: Assignment) -> dict[Node, Arguments]:
    return {
        node: Arguments(definitions, node, kind, definitions.shapes.inherited_fields(kind, node))
        for node in assignment.runners
        if (kind := definitions.kind(node))
    }


def make_instances(definitions: Definitions, catalog: Catalog) -> None:
    description, assignment = definitions.description, Assignment(definitions)
    processors = arguments_of(definitions, assignment)
    for node, arguments in processors.items():
        arguments.check_names(catalog)
        arguments.check_required()
        _settle_endless(description, node)
    wiring = Wiring(description, processors)
    wiring.join(assignment.undefined, assignment.left_out)
    iris = {
        node: f"urn:jvrunner:processor:{number}" if isinstance(node, BNode) else escaped_iri(str(node))
        for number, node in enumerate(processors, 1)
    }
    text, folder = pipeline_text(definitions, catalog, processors, iris), description.path.absolute().parent
    for node, arguments in processors.items():
        description.arguments[node] = {}
        runner, kind = assignment.runners[node], definitions.kind(node)
        if not (runner and kind and (language := definitions.language(kind, runner))):
            continue
        config = Arguments(definitions, kind, language, definitions.shapes.fields(language, kind))
        config.check_required()
        _check_built(description, kind)
        readers, writers = (wiring.ports[side][node].by_name.values() for side in (READING, WRITING))
        description.arguments[node]["instance"] = Instance(
            runner=Runner(
                iri=str(runner),
                name=description.show(runner),
                handles=str(language),
                command=assignment.command(runner),
                folder=folder,
                declared_in=description.origin(runner, RDFC.handlesSubjectsOf).folder,
                pipeline=text,
            ),
            iri=iris[node],
            config=config.as_json(str(kind)),
            arguments=arguments.as_json(iris[node]),
            readers={port.name: port.iri for port in readers if port.iri},
            writers={port.name: port.iri for port in writers if port.iri},
        )
    for node in assignment.left_out:
        description.remove(node)


def _check_built(description: Description, kind: Node) -> None:
    """Only a warning, since the runner's command may build the file."""
    for file in description.values(kind, RDFC.file):
        if isinstance(file, URIRef) and (path := local_file(file)) and not path.exists():
            message = f"the code of {description.show(kind)} is missing: there is no {shown_path(path)}"
            description.warn("file", message, "build its package, as with: npm run build", kind, RDFC.file)


def _settle_endless(description: Description, node: Node) -> None:
    """A trait holds if its property is there at all."""
    for value in description.values(node, JVM.endless):
        if value == Literal(False):
            description.remove(node, JVM.endless, value)
        elif value != Literal(True) and value not in description.faulty:
            message = f"jvm:endless of {description.title(node)} is {description.show(value)}"
            description.report(
                "wrong-datatype", f"{message}, but must be true or false, without quotes", "", node, JVM.endless
            )
