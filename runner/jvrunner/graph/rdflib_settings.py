"""rdflib belongs to the whole process, so what jvrunner needs of it holds only while jvrunner uses it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import rdflib


@contextmanager
def rdflib_settings() -> Iterator[None]:
    ours, normalises = threading.get_ident(), rdflib.NORMALIZE_LITERALS

    def from_other_threads(_: logging.LogRecord) -> bool:
        return threading.get_ident() != ours

    # They log faulty shapes, and ill-typed literals with their values, which may be secret. Validation reports both.
    logs = [logging.getLogger(name) for name in ("rdflib.term", "pyshacl-validate")]
    for log in logs:
        log.addFilter(from_other_threads)
    try:
        yield
    finally:
        for log in logs:
            log.removeFilter(from_other_threads)
        # pySHACL leaves this true, whatever it was.
        if not normalises:
            rdflib.NORMALIZE_LITERALS = False
