"""Each stage imports only from those before it, families only from the public API, and the runner knows no family."""

import ast
import re

from jvrunner.graph.library import built_in_index
from jvrunner.graph.vocabulary import JVM, local_name
from project import ROOT

STAGES = [
    "addresses",
    "diagnostics", "secrets", "expansion", "importing", "extensions", "schema", "rows", "values", "graph", "checks",
    "validation", "pipeline", "planning", "checking", "channels", "engine", "web", "live", "provenance",
    "loading", "running", "api",
    "__init__", "formats", "storing", "cursors", "testing", "cli", "commands", "language", "__main__",
]  # fmt: skip
PUBLIC = {
    "__init__",
    "schema",
    "rows",
    "values",
    "web",
    "formats",
    "storing",
    "cursors",
    "commands",
    "language",
    "checks",
}
RUNNER, PROCESSORS = ROOT / "runner/jvrunner", ROOT / "processors/jvrunner_processors"


def imports(path, package):
    """The parts of a package that a file imports, wherever in it."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import, which this cannot follow"
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for module in modules:
            top, part, *_ = [*module.split("."), "__init__"]
            if top == package.name:
                yield part if part in parts(package) else "__init__"


def parts(package):
    return {path.stem for path in package.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()}


def part_of(path, package):
    return path.relative_to(package).parts[0].removesuffix(".py")


def test_no_import_points_backwards():
    backwards = []
    for path in RUNNER.rglob("*.py"):
        allowed = STAGES[: STAGES.index(part_of(path, RUNNER)) + 1]
        backwards += [(str(path), part) for part in imports(path, RUNNER) if part not in allowed]
    assert backwards == []


def test_families_use_only_the_public_api():
    files = PROCESSORS.rglob("*.py")
    assert [(str(path), part) for path in files for part in imports(path, RUNNER) if part not in PUBLIC] == []


def test_families_do_not_import_each_other():
    found = [(path, family) for path in PROCESSORS.rglob("*.py") for family in imports(path, PROCESSORS)]
    assert [(str(path), family) for path, family in found if family != part_of(path, PROCESSORS)] == []


def test_the_runner_names_no_family_and_no_processor():
    processors = [local_name(term) for term in built_in_index().instances[JVM.Processor]]
    assert "SqlQuery" in processors
    # A name of one word, like Range or Command, is also a plain word. It counts where it is written as a term.
    compound = [name for name in processors if sum(map(str.isupper, name)) > 1]
    names = re.compile(
        rf"(?:jvm[:#]|JVM\.|JVM\[.)(?:{'|'.join(processors)})\b|\b(?:{'|'.join(compound)})\b"
        rf"|{PROCESSORS.name}|(?i:\b(?:jayvee|lake|sparql|r2rml|rml)\b)"
    )
    files = [path for path in (ROOT / "runner").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert [(str(path.relative_to(ROOT)), name) for path in files for name in names.findall(path.read_text())] == []
