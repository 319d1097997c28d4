"""The command `list`, which also writes the reference in the manual."""

import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
from rdflib import RDFS, SH
from rdflib.term import Node

from jvrunner.cli.options import INVALID, PATH, leave, with_fetch
from jvrunner.cli.terminal import aligned
from jvrunner.diagnostics import InvalidPipeline, did_you_mean
from jvrunner.graph import describe_library
from jvrunner.graph.catalog import Declaration, Port, Property
from jvrunner.graph.description import Description
from jvrunner.graph.vocabulary import JVM, local_name
from jvrunner.loading import fetcher

_WORDS = {"string": "text", "double": "decimal"}
_TRAITS = {
    JVM.endless: "It is an endless source",
    JVM.stateful: "It keeps state",
    JVM.needsEnd: "It needs the end of its input",
}


@click.command("list")
@click.argument("name", metavar="[CLASS]", required=False)
@click.option("--file", "-f", "files", type=PATH, multiple=True, help="A Turtle file that declares more.")
@click.option("--markdown", is_flag=True, help="Describe all, as a page of Markdown.")
@with_fetch
def list_processors(name: str | None, files: tuple[Path, ...], markdown: bool, fetch_imports: bool) -> None:
    """List the processors, installed plugins included, or describe one."""
    from jvrunner.validation.declarations import check_declarations

    description, catalog = describe_library(files, fetcher(fetch_imports))
    if not description.readable:
        leave(InvalidPipeline(description.diagnostics), INVALID)
    check_declarations(description, catalog)
    for fault in description.findings():
        print(fault, file=sys.stderr)
    entries = sorted(
        (_Entry(description, each) for each in catalog.declarations.values()), key=lambda e: e.name.lower()
    )
    if name is not None:
        found = [
            e
            for e in entries
            if name.lower() in (e.name.lower(), local_name(e.kind.iri).lower(), str(e.kind.iri).lower())
        ]
        if not found:
            leave(f"there is no processor {name}" + did_you_mean(name, (entry.name for entry in entries)), INVALID)
        entries = found
    if markdown:
        print("# Processors\n\nThis page is the output of `jvrunner list --markdown`. Change the declarations, not it.")
        print("\n".join(line for entry in entries for line in entry.as_markdown()))
    elif name is not None:
        print("\n".join(line for entry in entries for line in entry.as_text()))
    else:
        print("\n".join(aligned([[e.name, e.flow(), e.kind.comment.split(". ")[0].rstrip(".")] for e in entries])))


@dataclass
class _Entry:
    description: Description
    kind: Declaration

    @property
    def name(self) -> str:
        return self.description.show(self.kind.iri)

    def flow(self) -> str:
        def carried(ports: dict[str, Port]) -> str:
            return next((local_name(port.carries) if port.carries else "any" for port in ports.values()), "")

        writers = {name: port for name, port in self.kind.writers.items() if name != "rejected"}
        return f"{carried(self.kind.readers)} -> {carried(writers)}".strip()

    def as_text(self) -> Iterator[str]:
        yield from (self.name, *textwrap.wrap(self.kind.comment, 100), "", *self._facts(), "")
        for name, kind, default, about in map(self._property, self.kind.properties.values()):
            need = default if default in ("", "required") else f"default {default}"
            yield f"{name}  ({'; '.join(filter(None, (kind, need)))})"
            yield from textwrap.wrap(about, 100, initial_indent="    ", subsequent_indent="    ")
        yield from ("", "example:", textwrap.indent(self._example(), "    "))

    def as_markdown(self) -> Iterator[str]:
        yield from ("", f"## {self.name}", "", self.kind.comment, "", *(f"- {fact}" for fact in self._facts()), "")
        if self.kind.properties:
            yield from ("| property | takes | default | |", "|---|---|---|---|")
            for name, *cells in map(self._property, self.kind.properties.values()):
                yield (
                    f"| `{name}` | "
                    + " | ".join(cell.replace("|", r"\|").replace("<", "&lt;") for cell in cells)
                    + " |"
                )
            yield ""
        yield textwrap.indent(self._example(), "    ")

    def _facts(self) -> Iterator[str]:
        show = self.description.show
        for verb, ports in (("Reads", self.kind.readers), ("Writes", self.kind.writers)):
            for port in ports.values():
                notes = [show(port.carries) if port.carries else "any message"]
                if port.optional:
                    notes.append("optional")
                name = "any name" if port.any_name else f'"{port.name}"'
                yield f"{verb} {name} ({', '.join(notes)})."
        for need in self.description.values(self.kind.iri, JVM.needs):
            yield f"It needs the extra `{self.description.text(need, JVM.extra)}`."
        for trait, words in _TRAITS.items():
            if (value := self.description.value(self.kind.iri, trait)) is not None:
                yield words + ("." if show(value) == "true" else f" when it has {show(value)}.")

    def _property(self, declared: Property) -> tuple[str, str, str, str]:
        """Its name, what it takes, its default and its description."""
        description = self.description
        kind = f"list of {self._kind(declared)}" if declared.is_list else self._kind(declared)
        default = "" if declared.default is None else self._value(declared.default)
        about = " ".join(description.text(declared.shape, SH.description).split())
        return description.show(declared.path), kind, "required" if declared.required else default, about

    def _kind(self, declared: Property) -> str:
        description = self.description
        shape = description.value(declared.shape, JVM.each) or declared.shape
        if choices := description.members(description.value(shape, SH["in"])):
            return " or ".join(map(description.show, choices))
        if declared.syntax and (label := description.text(declared.syntax, RDFS.label)):
            return label
        named = [declared.syntax, *declared.datatypes, description.value(shape, SH["class"])]
        words = [local_name(each) for each in named if each] or ["value"]
        return next((_WORDS[word] for word in words if word in _WORDS), words[-1])

    def _value(self, term: Node) -> str:
        if self.description.is_list(term):
            return " ".join(["(", *map(self._value, self.description.members(term)), ")"])
        return self.description.show(term).replace('"""', "'\"'")

    def _example(self) -> str:
        required = [f"{self.description.show(each.path)} …" for each in self.kind.properties.values() if each.required]
        example = self.description.text(self.kind.iri, JVM.example) or " ; ".join(required)
        return f"[ a {self.name} ; {example} ]" if example else f"[ a {self.name} ]"
