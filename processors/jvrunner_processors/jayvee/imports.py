"""Follows `use` from file to file, and gives every definition an IRI."""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from rdflib import URIRef

from jvrunner import did_you_mean, shown_path
from jvrunner.language import Description, read_source
from jvrunner.schema.grammar import unquote
from jvrunner_processors.jayvee.parsing import parse
from jvrunner_processors.jayvee.scopes import Binding, Names, Scope
from jvrunner_processors.jayvee.source import Source
from jvrunner_processors.jayvee.syntax import Alias, Kind, Use

MAX_DEPTH = 50


class Files:
    def __init__(self) -> None:
        self.bindings: list[Binding] = []
        self._loaded: dict[Path, tuple[Scope, Names] | None] = {}
        """Each file's scope and what it publishes, or None if it cannot be read."""
        self._open: list[Path] = []

    def load(self, source: Source) -> tuple[Scope, Names] | None:
        if not (model := parse(source)):
            return None
        scope = Scope(source, parent=(imported := Scope(source)))
        # Nothing of an imported file runs.
        left_out = (Kind.PIPELINE, Kind.BLOCK) if self._open else ()
        own = scope.define([each for each in model.definitions if each.kind not in left_out])
        self._open.append(source.path.resolve())
        for use in model.uses:
            self._use(imported, use)
        self._open.pop()
        self.bindings += own
        published = {key: binding for key, binding in scope.names.items() if binding.definition.published}
        for alias in model.publications:
            published |= _renamed(source, alias, imported.names | scope.names, "this file")
        return scope, published

    def _use(self, scope: Scope, use: Use) -> None:
        source = scope.source
        if not (loaded := self._follow(source, use)):
            return
        other, published = loaded
        taken = dict(published) if use.names is None else {}
        for alias in use.names or ():
            found, file = _renamed(source, alias, other.names | published, unquote(use.path)), unquote(use.path)
            if found and not any(name == alias.name for _, name in published):
                hint = f"write `publish` before its definition in {file}"
                source.error(alias.name, "import", f"{file} does not publish {alias.name}", hint)
            taken |= found
        for (kind, name), binding in taken.items():
            if scope.names.setdefault((kind, name), binding) is not binding:
                hint = f"rename one: use {{ {name} as Other{name} }} from …"
                source.error(use.path, "repeated-name", f"the {kind} {name} is imported from two files", hint)

    def _follow(self, source: Source, use: Use) -> tuple[Scope, Names] | None:
        path = source.path.parent / unquote(use.path)
        if path.suffix != ".jv" or "\0" in str(path):
            source.refuse(use.path, "import", "`use` takes the path of a .jv file", 'write it like "./types.jv"')
        elif (key := path.resolve()) in self._open:
            cycle = " -> ".join(map(shown_path, [*self._open[self._open.index(key) :], key]))
            source.refuse(use.path, "cycle", f"the files use each other: {cycle}", "move what both need to a third")
        elif len(self._open) >= MAX_DEPTH:
            source.refuse(use.path, "limit", f"files use one another more than {MAX_DEPTH} deep")
        else:
            if key not in self._loaded:
                text = read_source(source.description, path, source.location(use.path))
                self._loaded[key] = None if text is None else self.load(Source(source.description, path, text))
            return self._loaded[key]
        return None


def _renamed(source: Source, alias: Alias, names: Names, where: str) -> Names:
    found = {(kind, str(alias.alias)): names[kind, alias.name] for kind in Kind if (kind, str(alias.name)) in names}
    if not found:
        guess = did_you_mean(alias.name, (name for _, name in names))
        source.refuse(alias.name, "unknown-name", f"{where} defines no {alias.name}{guess}")
    return found


def give_iris(description: Description, bindings: list[Binding], folder: Path) -> None:
    """`<Name>` beside the model, as Turtle would have it, and `<Pipeline/Name>` where pipelines share a name."""
    base = folder.absolute().as_uri().removesuffix("/") + "/"
    uses = Counter((binding.definition.kind, str(binding.definition.name)) for binding in bindings)
    owners: dict[object, Binding] = {binding.definition: binding for binding in bindings}
    # Owners go before what they own, and what a run reports by name gets the plainest ones.
    for binding in sorted(bindings, key=lambda binding: list(Kind).index(binding.definition.kind)):
        kind, name, owner = binding.definition.kind, str(binding.definition.name), owners.get(binding.scope.owner)
        label, wanted = name, base + name
        if owner and kind == Kind.PROPERTY:
            wanted = f"{owner.node}#{name}"
        elif owner and (owner.definition.kind == Kind.BLOCK_TYPE or uses[kind, name] > 1):
            wanted = f"{owner.node}/{name}"
            label = f"{owner.definition.name}.{name}" if owner.definition.kind == Kind.PIPELINE else name
        binding.node = next(
            node for node in _choices(wanted, kind) if node not in description.labels and not description.about(node)
        )
        description.labels[binding.node] = label


def _choices(iri: str, kind: Kind) -> Iterator[URIRef]:
    yield URIRef(iri)
    yield (qualified := URIRef(f"{iri}-{kind.split()[-1]}"))
    yield from (URIRef(f"{qualified}-{number}") for number in count(2))
