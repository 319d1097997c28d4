"""Turns the pipes of a composite block type into its chain."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from lark import Token
from rdflib import RDF

from jvrunner.language import JVM, Catalog, Description, local_name
from jvrunner_processors.jayvee.pipes import leave_idle
from jvrunner_processors.jayvee.scopes import Binding
from jvrunner_processors.jayvee.syntax import Composite, Kind

MAX_NESTING = 50


def chain_composite(binding: Binding, composite: Composite) -> None:
    scope, source, faulty = binding.inner, binding.inner.source, binding.inner.source.description.faulty
    ports = sorted(composite.ports, key=lambda port: port.direction)
    if [port.direction for port in ports] != ["input", "output"]:
        hint = "declare them like: input file oftype File; output sheet oftype Sheet; either may be of type None"
        message = f"{composite.name} needs one input and one output"
        steps = [(source.error(composite.name, "unknown-port", message, hint), composite.name)]
    elif not (names := _between(composite, ports[0].name, ports[1].name)):
        message = f"{composite.name} needs one chain of blocks from its input to its output"
        hint = f"write: {ports[0].name} -> First -> Second -> {ports[1].name};"
        steps = [(source.error(composite.name, "missing-channel", message, hint), composite.name)]
    else:
        steps = [(scope.resolve(name, Kind.BLOCK), name) for name in names]
    if faulty.intersection(dict(steps)):
        faulty.add(binding.node)
    source.say(binding.node, steps[0][1], (JVM.chain, source.items(steps)))
    for node, block in scope.blocks().items():
        if node not in dict(steps):
            leave_idle(block, quietly=binding.node in faulty)


def _between(composite: Composite, first: Token, last: Token) -> list[Token]:
    """The names on the way from one to the other, if all pipes lie on that way."""
    links = {link for pipe in composite.pipes for link in pairwise(pipe.blocks)}
    following, way = dict(links), [first]
    while way[-1] in following:
        way.append(following.pop(way[-1]))
    has_loop = len(set(way)) < len(way)
    uses_all_links = len(way) == len(links) + 1
    if way[-1] != last or has_loop or not uses_all_links:
        return []
    return way[1:-1]


def check_nesting(description: Description, composites: list[Binding]) -> None:
    by_node = {binding.node: binding for binding in composites}
    inner = {
        binding: [
            by_node[kind]
            for block in binding.inner.blocks()
            for kind in description.values(block, RDF.type)
            if kind in by_node
        ]
        for binding in composites
    }
    depths: dict[Binding, int] = {}
    try:
        for binding in TopologicalSorter(inner).static_order():
            depths[binding] = 1 + max((depths[each] for each in inner[binding]), default=0)
            if depths[binding] == MAX_NESTING + 1:
                message = f"composites are nested more than {MAX_NESTING} deep"
                binding.scope.source.refuse(binding.definition.name, "limit", message)
    except CycleError as error:
        cycle: list[Binding] = error.args[1]
        name, names = cycle[0].definition.name, " -> ".join(each.definition.name for each in reversed(cycle))
        cycle[0].scope.source.refuse(name, "cycle", f"{name} contains itself: {names}", "take out one of these blocks")


def check_ports(binding: Binding, composite: Composite, catalog: Catalog) -> None:
    """A composite has the ports of its first and last block, which must be those that it claims."""
    source, declaration = binding.scope.source, catalog.declarations[binding.node]
    if binding.node in source.description.faulty:
        return
    for port in composite.ports:
        actual = (declaration.readers if port.direction == "input" else declaration.writers).get(port.direction)
        carried = local_name(actual.carries or JVM[port.type]) if actual else "None"
        if carried != port.type:
            message = (
                f"the {port.direction} of {composite.name} is declared as {port.type}, but its chain has {carried}"
            )
            source.error(port.type, "mismatched-ports", message, f"write: oftype {carried}")
