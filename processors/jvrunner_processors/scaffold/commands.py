"""The command `new`."""

import keyword
import re
import sys
from pathlib import Path
from string import Template

import click

from jvrunner.commands import INVALID, PATH, leave

_FILES = {
    "README.md": "README.md",
    "pyproject.toml": "pyproject.toml",
    "pipeline.ttl": "pipeline.ttl",
    "$package/__init__.py": "package.py",
    "$package/processors.ttl": "processors.ttl",
    "$package/processors.py": "processors.py",
    "tests/test_$package.ttl": "test.ttl",
    "tests/test_$package.py": "test.py",
}


@click.command()
@click.argument("name", type=PATH)
def new(name: Path) -> None:
    """Make a folder with a plugin, its declaration, a pipeline and tests, ready to be packaged."""
    words = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Za-z][a-z\d]*|\d+", name.name)
    package, kind = "_".join(words).lower(), "".join(word[0].upper() + word[1:] for word in words)
    if not re.fullmatch(r"[A-Za-z][\w-]*", name.name, re.ASCII):
        leave("a name has letters, digits and hyphens, and starts with a letter", INVALID)
    if name.exists() and (name.is_file() or any(name.iterdir())):
        leave(f"{name} exists already", INVALID)
    if keyword.iskeyword(package) or package in (*sys.stdlib_module_names, "jvrunner", "tests"):
        package += "_plugin"
    if keyword.iskeyword(kind):
        kind += "Plugin"
    values = {"package": package, "project": package.replace("_", "-"), "Class": kind}
    for target, source in _FILES.items():
        path = name / Template(target).substitute(values)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template((Path(__file__).parent / "templates" / f"{source}.in").read_text()).substitute(values))
    print(f"made {name}; next:\n  cd {name}\n  jvrunner pipeline.ttl\n  jvrunner test tests", file=sys.stderr)
