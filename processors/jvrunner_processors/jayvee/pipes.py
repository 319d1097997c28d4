"""Turns the pipes of a pipeline into chains, and checks what Jayvee demands of them beyond what Turtle does."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from lark import Token
from rdflib import RDF, BNode, Literal
from rdflib.term import Node

from jvrunner.language import JVM, Catalog, Description
from jvrunner_processors.jayvee.scopes import Binding
from jvrunner_processors.jayvee.syntax import Block, Composite, Kind, Pipeline


class _Link(NamedTuple):
    producer: Node
    left: Token
    consumer: Node
    right: Token


def leave_idle(block: Binding, *, quietly: bool) -> None:
    source, name = block.scope.source, block.definition.name
    source.say(block.node, name, (JVM.idle, Literal(True)))
    if not quietly:
        source.warn(
            name, "idle-block", f"{name} is not connected, so it does not run", "put it in a chain, or remove it"
        )


def chain_pipelines(description: Description, bindings: list[Binding], catalog: Catalog) -> None:
    wirings = [_Wiring(each, each.definition, catalog) for each in bindings if isinstance(each.definition, Pipeline)]
    running = {node for wiring in wirings for chain in wiring.connect() for node in chain}
    unsound = {wiring.scope for wiring in wirings if not wiring.sound}
    for block in bindings:
        is_step = isinstance(block.definition, Block) and not isinstance(block.scope.owner, Composite)
        if is_step and block.node not in running:
            leave_idle(block, quietly=block.scope in unsound or block.node in description.faulty)


class _Wiring:
    def __init__(self, binding: Binding, pipeline: Pipeline, catalog: Catalog) -> None:
        self.node, self.pipeline, self.catalog = binding.node, pipeline, catalog
        self.scope, self.source = binding.inner, binding.inner.source
        self.description = self.source.description
        self.pipes: dict[Node, _Link] = {}
        """The one pipe into each block."""
        self.fed: defaultdict[Node, list[Node]] = defaultdict(list)
        self.sound = True
        """False after an error in a pipe, since unconnected blocks would only follow from it."""

    def connect(self) -> list[list[Node]]:
        """State the chains that start at an extractor, and return them."""
        for pipe in self.pipeline.pipes:
            for first, second in pairwise((self.scope.resolve(name, Kind.BLOCK), name) for name in pipe.blocks):
                self._add(_Link(*first, *second))
        if self.sound and all(self._has(node, "input") for node in (*self.scope.blocks(), *self.fed)):
            hint = "start it with a block like HttpExtractor or LocalFileExtractor"
            self.source.error(self.pipeline.name, "missing-channel", f"{self.pipeline.name} has no extractor", hint)
            self.sound = False
        starts = [node for node in self.fed if node not in self.pipes and not self._has(node, "input")]
        chains = [chain for start in starts for chain in self._chains(start)]
        for chain in chains:
            places = [self.pipes[chain[1]].left, *(self.pipes[node].right for node in chain[1:])]
            self.source.say(self.node, places[0], (JVM.chain, self.source.items([*zip(chain, places, strict=True)])))
        if not chains:
            self.description.remove(self.node)
        return chains

    def _has(self, node: Node, port: str) -> bool | None:
        """None for a block of an unknown type."""
        declaration = self.catalog.of(node)
        if declaration is None or declaration.iri in self.description.faulty:
            return None
        return bool(declaration.reader(port) if port == "input" else port in declaration.writers)

    def _add(self, link: _Link) -> None:
        producer, left, consumer, right = link
        self.sound &= all(self.scope.find(name, Kind.BLOCK) for name in (left, right))
        if self._has(producer, "output") is False:
            self.source.error(left, "unknown-port", f"{left} has no output to feed {right}", "a loader ends its chain")
        elif self._has(consumer, "input") is False:
            self.source.error(right, "unknown-port", f"{right} has no input", "an extractor starts its chain")
        elif (earlier := self.pipes.setdefault(consumer, link)).producer != producer:
            message = f"{right} already has its input, on line {earlier.right.line}"
            self.source.error(right, "merge", message, "a block takes one pipe; give each table a loader of its own")
        else:
            self.fed[producer] += [consumer] if earlier is link else []
            return
        self.sound = False

    def _chains(self, start: Node) -> list[list[Node]]:
        """Each block has one feeder, so the pipes form a tree. A branch is a chain from where it forks."""
        chains, waiting = [], [[start, consumer] for consumer in reversed(self.fed[start])]
        while waiting:
            chain = waiting.pop()
            while consumers := self.fed.get(chain[-1]):
                waiting += ([chain[-1], other] for other in reversed(consumers[1:]))
                chain.append(consumers[0])
            chains.append([*chain, self._discard(chain[-1])] if self._has(chain[-1], "output") else chain)
        return chains

    def _discard(self, last: Node) -> Node:
        """Jayvee runs a chain that has no loader yet, and people build theirs that way."""
        at = self.pipes[last].right
        if self.sound:
            self.source.warn(at, "idle-block", f"nothing takes the output of {at}", "end its chain with a loader")
        sink = self.source.say(BNode(), at, (RDF.type, JVM.Discard))
        self.pipes[sink] = _Link(last, at, sink, at)
        return sink
