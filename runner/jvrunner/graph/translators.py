"""Lets installed packages translate statements of another vocabulary into jvrunner's."""

from collections.abc import Callable, Mapping

from rdflib import SH

from jvrunner.graph.catalog import Catalog, named_code
from jvrunner.graph.description import Description
from jvrunner.graph.vocabulary import JVM
from jvrunner.importing import import_module

Finisher = Callable[[Catalog], None]


def translate(description: Description, parameters: Mapping[str, str]) -> list[Finisher]:
    """Call each translator that targets a class which the user's files mention.

    Returns what the translators want called once parameters, chains and composites are expanded.
    """
    finishers = []
    for node in description.subjects(JVM.translator):
        mentioned = {value for _, _, value, origin in description.statements() if not origin.library}
        if mentioned.isdisjoint(description.values(node, SH.targetClass)):
            continue
        for code in named_code(description, node, JVM.translator):
            if not code.installed:
                description.refuse(code.location, "language", "only an installed package can declare a jvm:translator")
                continue
            try:
                translator = getattr(import_module(code.module, built_in=code.built_in), code.name)
            except Exception as error:
                message = f"cannot load the jvm:translator of {description.show(node)}: {type(error).__name__}: {error}"
                description.refuse(code.location, "language", message, "repair or uninstall that package")
                continue
            if finish := translator(description, parameters):
                finishers.append(finish)
    return finishers
