"""A script: prints what differs in this process after it has imported all of jvrunner and run the given pipelines."""

import builtins
import csv
import decimal
import gc
import importlib
import json
import locale
import logging
import os
import pkgutil
import resource
import signal
import socket
import sys
import threading
import warnings
from pathlib import Path


def state():
    loggers = {"": logging.root} | logging.root.manager.loggerDict
    return {
        "blocked modules": [name for name, module in sys.modules.items() if module is None],
        "path": sys.path.copy(),
        "finders": [
            finder for finder in sys.meta_path if not finder.__module__.startswith(("jvrunner_folders", "six"))
        ],
        "hooks": [sys.excepthook, threading.excepthook, sys.unraisablehook, sys.stdout, sys.stderr, *sys.path_hooks],
        "builtins": vars(builtins).copy(),
        "environment": dict(os.environ),
        "folder": Path.cwd(),
        "signals": {number: signal.getsignal(number) for number in signal.valid_signals()},
        "limits": [sys.getrecursionlimit(), sys.get_int_max_str_digits(), csv.field_size_limit()],
        "resources": [resource.getrlimit(limit) for limit in (resource.RLIMIT_NOFILE, resource.RLIMIT_STACK)],
        "defaults": [sys.getswitchinterval(), socket.getdefaulttimeout(), locale.setlocale(locale.LC_ALL)],
        "decimals": [decimal.getcontext().prec, decimal.getcontext().rounding],
        "collector": [gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()],
        "warnings": warnings.filters.copy(),
        "rdflib": sys.modules["rdflib"].NORMALIZE_LITERALS,
        "loggers": {
            name: [logger.level, logger.handlers.copy(), logger.filters.copy()]
            for name, logger in loggers.items()
            if isinstance(logger, logging.Logger) and not name.startswith(("jvrunner", "pyshacl-validate"))
            if logger.level or logger.handlers or logger.filters
        },
    }


def main(pipelines):
    # What these do to the process as they are imported is their own doing.
    for library in ("aiohttp.web", "pyarrow", "pyshacl", "rdflib", "lark", "psycopg"):
        importlib.import_module(library)
    sys.modules["rdflib"].NORMALIZE_LITERALS = False
    stack_sizes = []
    threading.stack_size = stack_sizes.append
    before = state()
    for name in ("jvrunner", "jvrunner_processors"):
        for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    for pipeline in pipelines:
        sys.modules["jvrunner"].run(pipeline)
    after = state()
    changes = {key: f"{before[key]} -> {after[key]}" for key in before if before[key] != after[key]}
    print(json.dumps({"changes": changes, "stack sizes": stack_sizes}))


if __name__ == "__main__":
    main(sys.argv[1:])
