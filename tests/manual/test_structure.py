"""Each stage imports only from the stages before it, and processors only from the public API."""

import ast

from project import ROOT

STAGES = [
    "diagnostics", "secrets", "importing", "extensions", "schema", "rows", "values", "graph", "checks", "validation", "pipeline", "planning", "checking",
    "channels", "engine", "web", "live", "provenance", "api", "__init__", "formats", "storing", "testing", "cli",
    "commands", "language", "__main__",
]  # fmt: skip
PUBLIC = {"__init__", "schema", "rows", "values", "web", "formats", "storing", "commands", "language", "checks"}


def imports(path):
    """The parts of jvrunner that a file imports, wherever in it, and "processors" for the built-in ones."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module == "jvrunner":
            yield from (alias.name if alias.name in STAGES else "__init__" for alias in node.names)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for module in [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]:
                top, part, *_ = [*module.split("."), "__init__"]
                yield from {"jvrunner": [part], "jvrunner_processors": ["processors"]}.get(top, [])


def test_no_import_points_backwards():
    backwards = []
    for path in (runner := ROOT / "runner/jvrunner").rglob("*.py"):
        stage = path.relative_to(runner).parts[0].removesuffix(".py")
        allowed = STAGES[: STAGES.index(stage) + 1]
        backwards += [(str(path), part) for part in imports(path) if part not in allowed]
    assert backwards == []


def test_built_in_processors_use_only_the_public_api():
    files = (ROOT / "processors").rglob("*.py")
    assert [(str(path), part) for path in files for part in imports(path) if part not in {*PUBLIC, "processors"}] == []
