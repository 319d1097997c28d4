"""Pipelines with the processors of the folder "actors", on RDF-Connect's real runners."""

import json
import os
from pathlib import Path

from project import chain, literal

PEERS = Path(os.environ.get("JVRUNNER_PEERS", "absent"))
PYTHON = PEERS / "rdfc-python/bin/python"
LANGUAGES = ["js", "py"]


def runners(python=f"{PYTHON} -m rdfc_runner"):
    return f"""@prefix rdfc: <https://w3id.org/rdf-connect#> .
        <> owl:imports <node_modules/@rdfc/js-runner/index.ttl>, <actors.ttl> .
        rdfc:PyRunner a rdfc:Runner ; rdfc:handlesSubjectsOf rdfc:pyImplementationOf ; rdfc:command {literal(python)} .
        [] a sh:NodeShape ; sh:targetSubjectsOf rdfc:pyImplementationOf ;
            sh:property [ sh:path rdfc:modulePath ; sh:name "module_path" ; sh:datatype xsd:string ; sh:maxCount 1 ] ,
                [ sh:path rdfc:class ; sh:name "clazz" ; sh:datatype xsd:string ; sh:maxCount 1 ] .
    """


def act(language, name, more="", *, text=None, count=None):
    """A step for `chain`. A `text` that is a list is given as JSON."""
    step = f'ex:{language} ; ex:act "{name}"'
    if text is not None:
        step += f" ; ex:text {literal(text if isinstance(text, str) else json.dumps(text))}"
    if count is not None:
        step += f" ; ex:count {count}"
    return f"{step} ; {more}" if more else step


def results(project, more="", **chains):
    """What comes out of each chain. They run at once, since starting a runner is what takes time."""
    turtle = "".join(chain(*steps, f'probe:Collect ; probe:file "{name}.jsonl"') for name, steps in chains.items())
    project.run(runners() + turtle + more)
    return {name: project.collected(f"{name}.jsonl") for name in chains}


def numbers(count):
    return [str(n) for n in range(count)]
