"""A user's folder, and the ways in which a user runs what is in it. probes.py puts Python into its pipelines."""

import csv
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import jvrunner

ROOT = Path(__file__).parent.parent
JVRUNNER = [sys.executable, "-m", "jvrunner"]
# One line, so that a pipeline's own first line is line 1.
PREFIXES = (
    "@prefix jvm: <https://w3id.org/conn/jvm#> . @prefix ex: <https://example.org/> . "
    "@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . "
    "@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> . "
    "@prefix probe: <https://example.org/probe#> . "
)
PROBES = f"\n<> owl:imports <{(ROOT / 'tests/plugins/probes.ttl').as_uri()}> ."


def require(found, what):
    """Skip a test whose server or program is missing, but never in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(condition, seconds=30):
    """Wait for something that another process does and gives no notice of."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def chain(*steps):
    """A pipeline of processors, each given as its class and properties, or as an IRI in angle brackets."""
    return f"[] a jvm:Pipeline ; jvm:chain ( {' '.join(s if s[0] == '<' else f'[ a {s} ]' for s in steps)} ) .\n"


def columns(**types):
    """`columns(id="integer", fill="<Fill>")` as a value for jvm:columns."""
    each = []
    for name, kind in types.items():
        term = f"jvm:{kind}" if kind[0].isalpha() else kind
        each.append(f'[ jvm:name "{name}" ; jvm:type {term} ]')
    return f"( {' '.join(each)} )"


def literal(text):
    return json.dumps(text, ensure_ascii=False)


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def pipeline(self, turtle, name="pipeline.ttl"):
        """Write Turtle with the usual prefixes, and with the test plugins if it uses them."""
        if "probe:" in turtle:
            turtle += PROBES
        return self.write(name, PREFIXES + turtle)

    def word_plugin(self, folder, word):
        """Copy the plugin that sends its helper's word and file into a folder. Returns Turtle for `ex:<folder>`."""
        shutil.copytree(ROOT / "tests/plugins/word", self.folder / folder)
        self.write(f"{folder}/helper.py", f"WORD = {word!r}")
        return f'ex:{folder} a jvm:Processor ; jvm:implementation "{folder}/plugin.py:Word" ; jvm:writes [] .'

    def run(self, turtle, **options):
        return jvrunner.run(self.pipeline(turtle), **options)

    def table(self, *steps, more="", **options):
        """The rows or messages that come out of a chain."""
        self.run(chain(*steps, "probe:Collect") + more, **options)
        return self.collected()

    def failure(self, turtle, **options):
        with pytest.raises(jvrunner.RunFailed) as caught:
            self.run(turtle, **options)
        return str(caught.value)

    def faults(self, turtle, **options):
        return jvrunner.validate(self.pipeline(turtle), **options)

    def cli(self, *arguments, **options):
        command = [*JVRUNNER, *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=100, **options)

    def start(self, *arguments, **options):
        """Start the command line. It is killed, if need be, when the test ends."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        self.started.append(subprocess.Popen([*JVRUNNER, *map(str, arguments)], cwd=self.folder, **options))
        return self.started[-1]

    def sql(self, query, file="out.sqlite"):
        with closing(sqlite3.connect(self.folder / file, timeout=30)) as database, database:
            return database.execute(query).fetchall()

    def collected(self, name="out.jsonl"):
        """What a probe:Collect or a jvm:JsonLinesLoader has committed."""
        return [json.loads(line) for line in (self.folder / name).read_bytes().splitlines()]

    def rejects(self):
        rows = []
        for path in sorted(self.folder.glob("rejected/*.csv")):
            with path.open(newline="", encoding="utf-8") as file:
                rows += csv.DictReader(file)
        return rows


def channel(producer, consumer, kind="jvm:Channel", reader="input", writer="output"):
    ends = f"jvm:input <{producer}> ; jvm:output <{consumer}>"
    return f'[] a {kind} ; {ends} ; jvm:inputTarget "{reader}" ; jvm:outputTarget "{writer}" .\n'


def is_alive(pid):
    """A process that has died but that nobody has waited for yet is not."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
