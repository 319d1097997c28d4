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

    # It logs each ill-typed literal with its value, which may be a secret. Validation reports those instead.
    log = logging.getLogger("rdflib.term")
    log.addFilter(from_other_threads)
    try:
        yield
    finally:
        log.removeFilter(from_other_threads)
        # pySHACL leaves this true, whatever it was.
        if not normalises:
            rdflib.NORMALIZE_LITERALS = False
