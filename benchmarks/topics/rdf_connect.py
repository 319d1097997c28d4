"""Three JavaScript processors on RDF-Connect's runner."""

import shutil
import subprocess

from measuring import HERE, JVRUNNER, WORK, Result, side_by_side

MESSAGES = 50_000
PEER = "a bare relay that waits for each message"


def measure():
    folder = WORK / "rdf_connect"
    shutil.copytree(HERE / "peers/rdf_connect", folder, dirs_exist_ok=True)
    if not (folder / "node_modules").exists():
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, "@rdfc/js-runner@3.0.2"]
        subprocess.run(install, check=True)

    def both(messages, runs):
        given = ["env", f"MESSAGES={messages}"]
        ours, relay = [*given, JVRUNNER, folder / "pipeline.ttl"], [*given, "node", folder / "relay.mjs"]
        return side_by_side(ours, relay, runs=runs)

    ours, theirs = both(1, runs=5)
    yield Result("one message through three JavaScript processors", ours, PEER, theirs, 1)
    ours, theirs = both(MESSAGES, runs=3)
    yield Result(f"{MESSAGES:,} messages through them", ours, PEER, theirs, 2)
