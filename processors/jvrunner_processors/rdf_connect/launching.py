"""How a runner's command is started, and how its processors are put into our wrappers."""

import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlencode

from jvrunner_processors.rdf_connect.model import Instance, Runner

PYTHON_WRAPPER = "jvrunner_wrapper"
_WRAPPERS = Path(__file__).with_name("wrappers")
_RDFC = "https://w3id.org/rdf-connect#"
_JAVASCRIPT, _PYTHON = f"{_RDFC}jsImplementationOf", f"{_RDFC}pyImplementationOf"


def command_of(runner: Runner, socket: Path) -> list[str]:
    # npx would take half a second to find what is on the PATH, and would offer to download what is not.
    line = re.sub(r"^npx\s+(?=js-runner(\s|$))", "", runner.command.strip())
    if runner.handles == _PYTHON:
        line = re.sub(r"\bPYTHONPATH=", 'PYTHONPATH="$JVRUNNER_WRAPPERS":', line)
    return [shutil.which("bash") or "sh", "-c", f'{line} "$@"', runner.name, f"unix:{socket}", runner.iri]


def environment_of(runner: Runner) -> dict[str, str]:
    environment = dict(os.environ)
    above = dict.fromkeys([runner.folder, *runner.folder.parents, *runner.declared_in.parents])
    folders = [folder / "node_modules/.bin" for folder in above]
    environment["PATH"] = os.pathsep.join([*map(str, filter(Path.is_dir, folders)), *os.get_exec_path()])
    if re.search(r"\bnpx\b", runner.command):
        environment |= {"npm_config_offline": "true", "npm_config_yes": "false"}
    if runner.handles == _PYTHON:
        path = os.pathsep.join(filter(None, [str(_WRAPPERS), environment.get("PYTHONPATH")]))
        environment |= {"JVRUNNER_WRAPPERS": str(_WRAPPERS), "PYTHONPATH": path, "PYTHONUNBUFFERED": "1"}
    return environment


def is_javascript(runner: Runner) -> bool:
    return runner.handles == _JAVASCRIPT


def is_wrapped(runner: Runner) -> bool:
    return runner.handles in (_JAVASCRIPT, _PYTHON)


def introduction_of(instance: Instance, unwired: list[str], *, is_endless: bool) -> dict[str, str]:
    """What the runner is told of a processor. Where we have a wrapper, it is told to load that."""
    config, arguments = json.loads(instance.config), instance.arguments
    details = {"iri": instance.iri, "config": config, "endless": is_endless, "unwired": unwired}
    if is_javascript(instance.runner):
        query = urlencode({"details": json.dumps(details)})
        config = {**config, "file": f"{(_WRAPPERS / 'wrapper.mjs').as_uri()}?{query}", "clazz": "Wrapper"}
    elif instance.runner.handles == _PYTHON:
        config = {**config, "module_path": PYTHON_WRAPPER, "clazz": "Wrapper"}
        # The runner makes readers and writers only of plain arguments, and drops all other objects.
        given: dict[str, object] = {"details": json.dumps({**details, "arguments": json.loads(arguments)})}
        for kind, channels in {"Reader": instance.readers, "Writer": instance.writers}.items():
            given |= {f"{kind} {channel}": {"@type": _RDFC + kind, "@id": channel} for channel in channels.values()}
        arguments = json.dumps(given)
    return {"uri": instance.iri, "config": json.dumps(config), "arguments": arguments}
