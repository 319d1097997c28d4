"""Calls a function on a stack of a chosen size.

`threading.stack_size` would hold for every thread that the process starts meanwhile. POSIX sets it for one thread.
"""

import ctypes
import os
from collections.abc import Callable

_Routine = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_Attributes = ctypes.c_uint64 * 32
"""Room for a `pthread_attr_t` of any system."""


def call_on_stack(size: int, function: Callable[[], None]) -> None:
    """Returns once `function` has, which must not raise. A stack takes memory only as it is used."""
    libc, attributes, thread = ctypes.CDLL(None), _Attributes(), ctypes.c_void_p()
    routine = _Routine(lambda _: function())
    whole_pages = size - size % os.sysconf("SC_PAGE_SIZE")
    _check(libc.pthread_attr_init(attributes))
    try:
        _check(libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(whole_pages)))
        _check(libc.pthread_create(ctypes.byref(thread), attributes, routine, None))
    finally:
        libc.pthread_attr_destroy(attributes)
    _check(libc.pthread_join(thread, None))


def _check(code: int) -> None:
    if code:
        raise OSError(code, f"cannot run a thread with a large stack: {os.strerror(code)}")
