"""The ways in which a transaction can fail, which decide what a failure costs."""

import errno
from typing import Any

from jvrunner.diagnostics import Failure

_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Unavailable(Failure):
    """Something outside is away, busy or frozen. The same input may succeed later."""


class Fatal(Failure):
    """No later input could get past this, so it ends an endless run too."""


class NotCommitted(Failure):
    """A `commit` failed, and the target is known to be as it was. Raise it `from` the error that says why."""


class TransactionFailed(Failure):
    """What an endless source gets for a transaction that was not committed everywhere. The run can go on."""

    def __init__(
        self, message: str, unavailable: bool = False, bad_input: bool = False, maybe_stored: bool = False
    ) -> None:
        super().__init__(message, unavailable, bad_input, maybe_stored)
        self.unavailable = unavailable
        """Whether a target is away, so that any other input would have failed too."""
        self.bad_input = bad_input
        """Whether a processor refused what was sent, so that sending the same again cannot help."""
        self.maybe_stored = maybe_stored
        """Whether some target has it, or may have. Only its receipts then keep a second try from doubling it."""
        self.in_target = False
        """Whether a target failed rather than a processor, so that other inputs may well fail too."""
        self.rejections: list[Any] = []
        """As in a `Review`, for bad input: what had been rejected by then."""

    def __str__(self) -> str:
        return str(self.args[0])


def is_outage(error: BaseException) -> bool:
    if isinstance(error, NotCommitted) and error.__cause__:
        return is_outage(error.__cause__)
    if isinstance(error, Unavailable | ConnectionError | TimeoutError):
        return True
    return isinstance(error, OSError) and error.errno in _OUT_OF_ROOM
