"""Checks a pipeline in a child process, while this one imports what the run needs. Each is half of the start-up."""

import os
import pickle
import re
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import jvrunner_shapes
from jvrunner.diagnostics import InvalidPipeline
from jvrunner.importing import before_plugin
from jvrunner.loading import Options, load
from jvrunner.pipeline import Pipeline

_IMPLEMENTATION = re.compile(rb'jvm:implementation "([\w.]+):(\w+)"')
_GLANCED_BYTES = 2**20
_PICKLED_DEPTH = 10_000
"""Each level of an expression takes several."""


def load_on_second_core(file: Path, options: Options) -> Pipeline:
    """Where the child gives no answer, this process checks the pipeline itself."""
    if not os.access(file, os.R_OK) or not file.is_file():  # A pipe can be read only once.
        return load(file, options)
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        ours.close()
        _answer(theirs, file, options)
    theirs.close()
    with ours, ours.makefile("rb") as answers:
        for module in ["jvrunner.cli.supervising", *_likely_modules(file)]:
            with suppress(ImportError):  # The run tries again, and says what is missing.
                import_module(module)
        pickled = answers.read()
    with suppress(ChildProcessError):  # Whoever started us may ignore SIGCHLD.
        os.waitpid(child, 0)
    if not pickled:
        return load(file, options)
    if not isinstance(answer := pickle.loads(pickled), Pipeline):
        raise answer
    return answer


def _likely_modules(file: Path) -> list[str]:
    """Those of the built-in processors that it mentions. No plugin's are among them, since nothing is proven yet."""
    with file.open("rb") as stream:
        words = set(re.findall(rb"\w+", stream.read(_GLANCED_BYTES)))
    declarations = b"".join(map(Path.read_bytes, sorted(Path(jvrunner_shapes.__file__).parent.rglob("*.ttl"))))
    return [module.decode() for module, name in _IMPLEMENTATION.findall(declarations) if name in words]


def _answer(parent: socket.socket, file: Path, options: Options) -> NoReturn:
    try:
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
        # What a plugin's check sets up, reads or returns must belong to the process that runs its processor.
        before_plugin.append(lambda: os._exit(0))
        loaded = _loaded(file, options)
        sys.setrecursionlimit(_PICKLED_DEPTH)
        parent.sendall(pickle.dumps(loaded))
        parent.shutdown(socket.SHUT_WR)
    finally:
        os._exit(0)


def _end_with(parent: socket.socket) -> None:
    """It sends nothing, so this waits until it has gone."""
    with suppress(OSError):
        parent.recv(1)
    os._exit(0)


def _loaded(file: Path, options: Options) -> Pipeline | InvalidPipeline:
    try:
        return load(file, options)
    except InvalidPipeline as invalid:
        return invalid
