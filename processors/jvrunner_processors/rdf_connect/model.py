"""What a run needs to know of an RDF-Connect processor, as plain values that any host can be sent.

Each such processor is a step whose one argument, `instance`, is an `Instance`. Secrets among its values are among the
pipeline's, so they are masked wherever those are.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

_SAVE_PATH = "https://w3id.org/rdf-connect#savePath"


@dataclass(frozen=True)
class Runner:
    """Instances with equal runners can share a process. Replicas never do, since each has a host of its own."""

    iri: str
    name: str
    """What messages call it, like "rdfc:NodeRunner"."""
    handles: str
    """The IRI of the property that gives the implementation of its processors, like rdfc:jsImplementationOf."""
    command: str
    """A line for the shell, which lacks the address and the IRI."""
    folder: Path
    """Where the command runs: the pipeline's folder."""
    declared_in: Path
    """The folder of the file that declares it."""
    pipeline: str = field(repr=False)
    """The statements that it is sent, as N-Triples, with variables filled in and a channel at each port in use."""


@dataclass(frozen=True)
class Instance:
    """One use of a processor.

    Its readers and writers map the name of a port of the step to the IRI by which the runner knows that channel. They
    hold the ports that the processor is given, and no others. Nothing need read a writer. No two readers of a pipeline
    have the same IRI, and no two writers, but a reader may have that of the writer that feeds it.
    """

    runner: Runner
    iri: str
    config: str
    """JSON that tells the runner where the code is."""
    arguments: str = field(repr=False)
    """JSON."""
    readers: Mapping[str, str]
    writers: Mapping[str, str]

    @property
    def has_state(self) -> bool:
        arguments = json.loads(self.arguments)
        return any(value and arguments["@context"].get(name) == _SAVE_PATH for name, value in arguments.items())

    def without_state(self) -> "Instance":
        """For a dry run. If a source saved its progress, the next run would skip what this one did not store."""
        arguments = json.loads(self.arguments)
        paths = arguments["@context"]
        stateless = {name: value for name, value in arguments.items() if paths.get(name) != _SAVE_PATH}
        statements = re.sub(rf"(?m)^\S+ <{re.escape(_SAVE_PATH)}> .*\n", "", self.runner.pipeline)
        return replace(self, runner=replace(self.runner, pipeline=statements), arguments=json.dumps(stateless))
