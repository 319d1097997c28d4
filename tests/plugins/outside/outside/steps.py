"""A language in which each line is a processor, like `Range end=3`."""

import click
from rdflib import RDF, BNode, Literal

from jvrunner import shown_path
from jvrunner.commands import PATH
from jvrunner.language import JVM, Location, Origin, as_written


def read(description, path, text):
    steps = []
    for number, line in enumerate(text.splitlines(), 1):
        origin = Origin(Location(shown_path(path), number), path.absolute().parent)
        kind, *properties = line.split()
        steps.append(step := BNode())
        description.add(step, RDF.type, JVM[kind], origin)
        for name, value in (each.split("=") for each in properties):
            description.add(step, JVM[name], Literal(int(value) if value.isdigit() else value), origin)
    pipeline = BNode()
    description.add(pipeline, RDF.type, JVM.Pipeline, origin)
    description.add(pipeline, JVM.chain, description.add_list(steps, origin), origin)


def fail(description, path, text):
    raise KeyError("oops")


@click.command()
@click.argument("file", type=PATH)
def count(file):
    """Count the steps of a chain."""
    description = as_written(file)
    (pipeline,) = description.subjects(JVM.chain)
    print(len(description.members(description.value(pipeline, JVM.chain))))
