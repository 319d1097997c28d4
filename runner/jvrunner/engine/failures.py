"""Turns an exception from a processor into a message for the user."""

import os
import select
import traceback
from pathlib import Path

from jvrunner.channels.inbox import BrokenChannel
from jvrunner.diagnostics import Failure, shown_path
from jvrunner.engine.commit.errors import Fatal, NotCommitted, is_outage
from jvrunner.engine.summary import Cause, RunFailed
from jvrunner.secrets import Secrets

_ENGINE = str(Path(__file__).parent.parent) + os.sep


def failure_of(error: BaseException, subject: str, processor: str, secrets: Secrets, *, in_plugin: bool) -> RunFailed:
    """No reference to `error` is kept: its text may hold secrets."""
    error = first_error(error)
    failure = RunFailed(secrets.redact(f"{subject}: {explain(error)}"), processor, _cause_of(error))
    failure.not_committed = isinstance(error, NotCommitted)
    expected = isinstance(error, Failure | BrokenChannel)
    failure.own_code = in_plugin and not expected
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_code.co_filename.startswith(_ENGINE):
        frames = frames.tb_next
    failure.traceback = secrets.redact("".join(traceback.format_exception(type(error), error, frames)))
    return failure


def first_error(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _cause_of(error: BaseException) -> Cause:
    if isinstance(error, BrokenChannel):
        return Cause.BROKEN_CHANNEL
    if isinstance(error, Fatal):
        return Cause.FATAL
    if is_outage(error):
        return Cause.OUTAGE
    return Cause.REFUSED if isinstance(error, Failure) else Cause.UNEXPECTED


def explain(error: BaseException) -> str:
    if isinstance(error, Failure | BrokenChannel):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        named = isinstance(error.filename, str | Path)
        return f"{shown_path(Path(error.filename))}: {error.strerror}" if named else error.strerror
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def stdout_is_closed() -> bool:
    """Whether whatever read this process's output has gone, as `head` does."""
    poll = select.poll()
    poll.register(1, select.POLLERR)
    return bool(poll.poll(0))
