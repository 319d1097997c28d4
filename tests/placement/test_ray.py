"""A real Ray cluster of two nodes, each in a network namespace that has no way out."""

import importlib.util
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from probes import apply
from project import JVRUNNER, chain, require

HEAD, WORKER = "10.99.0.1", "10.99.0.2"
ENVIRONMENT = os.environ | {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}

pytestmark = [pytest.mark.xdist_group("ray"), pytest.mark.timeout(240)]


def where(message):
    return [message, str(Path("/proc/self/ns/net").readlink())]


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True).stdout


def end_all_in(namespace):
    """Only this test has started anything there."""
    for pid in ip("netns", "pids", namespace).split():
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)


@pytest.fixture(scope="module")
def cluster():
    """The name of the head's namespace."""
    require(importlib.util.find_spec("ray"), "the extra `ray`")
    require(shutil.which("ip") and os.geteuid() == 0, "iproute2 and root, to make network namespaces")
    names = [f"jvrunner-{os.getpid()}-{role}" for role in ("head", "worker")]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True))
        for name in names:
            ip("netns", "add", name)
            stack.callback(ip, "netns", "delete", name)
            stack.callback(end_all_in, name)
        ip("link", "add", "wire", "netns", names[0], "type", "veth", "peer", "name", "wire", "netns", names[1])
        head = ["--head", "--port=6379", "--include-dashboard=false", "--disable-usage-stats", f"--temp-dir={folder}"]
        worker = [f"--address={HEAD}:6379", '--resources={"far": 2}']
        for name, address, options in zip(names, (HEAD, WORKER), (head, worker), strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "wire")
            for device in ("lo", "wire"):
                ip("-n", name, "link", "set", device, "up")
            start = [Path(sys.executable).with_name("ray"), "start", f"--node-ip-address={address}", "--num-cpus=1"]
            command = ["ip", "netns", "exec", name, *start, "--object-store-memory=100000000", *options]
            subprocess.run(command, env=ENVIRONMENT, check=True, stdout=subprocess.DEVNULL)
        yield names[0]


def run_on(cluster, project, turtle):
    project.pipeline(turtle)
    command = ["ip", "netns", "exec", cluster, *JVRUNNER, "pipeline.ttl", "--ray", f"{HEAD}:6379"]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)


def test_a_host_runs_on_the_node_that_has_its_resource(cluster, project):
    far = apply(where, 'jvm:resource [ jvm:name "far" ] ; jvm:replicas 2')
    done = run_on(cluster, project, chain("jvm:Range ; jvm:end 20000", far, apply(where), "probe:Collect"))
    assert done.returncode == 0, done.stderr
    rows = project.collected()
    assert sorted(number for (number, _), _ in rows) == list(range(20_000))
    ((there, here),) = {(there, here) for (_, there), here in rows}
    assert there != here


def test_plugin_files_are_shipped(cluster, project):
    declared = project.word_plugin("code", "shipped")
    done = run_on(cluster, project, declared + chain('ex:code ; jvm:resource [ jvm:name "far" ]', "probe:Collect"))
    assert done.returncode == 0, done.stderr
    ((word, file),) = project.collected()
    assert word == "shipped" and not file.startswith(str(project.folder))


def test_a_lost_actor_fails_the_run(cluster, project):
    doomed = apply(lambda _: os._exit(0), 'jvm:host "doomed" ; jvm:cpus 1')
    done = run_on(cluster, project, chain("jvm:Range ; jvm:end 3", doomed, "probe:Collect"))
    assert done.returncode == 1
    assert 'the host "doomed" (Map) was lost' in done.stderr
    assert not (project / "out.jsonl").exists()


def test_a_missing_extra_names_the_command_that_installs_it(project):
    project.write("hidden/ray.py", "raise ImportError")
    project.pipeline(chain("jvm:Range ; jvm:end 3", "jvm:Reporter"))
    done = project.cli("--ray", "pipeline.ttl", env=os.environ | {"PYTHONPATH": "hidden"})
    assert done.returncode == 2 and "pip install '.[ray]'" in done.stderr


def test_without_an_address_a_ray_of_its_own_listens_on_loopback_alone(cluster, project):
    def listening(output):
        return {line.split()[3] for line in output.splitlines()}

    before = ip("netns", "exec", cluster, "ss", "-Hltn")
    project.pipeline(chain('jvm:Command ; jvm:host "x" ; jvm:command ( "ss" "-Hltn" )', "jvm:Reporter"))
    command = ["ip", "netns", "exec", cluster, *JVRUNNER, "pipeline.ttl", "--ray"]
    during = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True).stdout
    assert {"127.0.0.1" in address for address in listening(during) - listening(before)} == {True}
