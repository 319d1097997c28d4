"""Turns each `rdfl:EnvVariable` into a parameter."""

import os
import re
from collections.abc import Mapping

from rdflib import Literal
from rdflib.term import Node

from jvrunner.language import JVM, Description, is_jvm
from jvrunner_processors.rdf_connect.reading.definitions import Definitions
from jvrunner_processors.rdf_connect.reading.vocabulary import RDFL

# To mask these would garble every log, and hide nothing.
_HARMLESS = re.compile(r".{0,3}|true|false|\d{1,5}", re.IGNORECASE)


def translate_variables(definitions: Definitions, given: Mapping[str, str]) -> None:
    description = definitions.description
    for node in description.instances(RDFL.EnvVariable):
        key = description.value(node, RDFL.envKey)
        if key is None:
            description.report(
                "missing-property", "rdfl:EnvVariable needs rdfl:envKey", 'add: rdfl:envKey "NAME"', node
            )
            continue
        text = given.get(str(key), os.environ.get(str(key)))
        default = description.value(node, RDFL.envDefault)
        # A variable does not say whether it holds a secret, so it may.
        if text and text != str(default) and description.get(node, JVM.secret) is not False:
            mask(description, text)
        if text == "":
            _fall_back(description, node, default)
            continue
        origin = description.origin(node, RDFL.envKey)
        description.add(node, JVM.parameter, Literal(str(key)), origin)
        if text is not None:
            _fill_as_text(definitions, node, text)
        elif default is not None:
            description.add(node, JVM.default, default, origin)


def mask(description: Description, text: str) -> None:
    if not _HARMLESS.fullmatch(text):
        description.secrets.add(text)


def _fill_as_text(definitions: Definitions, node: Node, text: str) -> None:
    """A parameter would be respelled, and to JavaScript "2025-01-31" is another time than "2025-01-31T00:00:00"."""
    description = definitions.description
    for subject, predicate in description.uses(node):
        if definitions.kind(subject) and not is_jvm(predicate):
            description.replace((subject, predicate, node), Literal(text))


def _fall_back(description: Description, node: Node, default: Node | None) -> None:
    """To RDF-Connect an empty variable is one that is not set, while a parameter can be empty."""
    if default is None:
        key = description.text(node, RDFL.envKey)
        hint = f"give it with -e {key}=value or in the environment"
        description.report("missing-parameter", f'the parameter "{key}" is empty', hint, node, RDFL.envKey)
    for subject, predicate in description.uses(node):
        if default is None:
            description.faulty.add(subject)
        else:
            description.replace((subject, predicate, node), default)
