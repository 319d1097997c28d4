"""The contract of a target, as classes of pytest tests. Extend those that apply, and say how to reach your target."""

from jvrunner.testing.contract.failures import OutageContract, RejectionContract
from jvrunner.testing.contract.finite import TargetContract
from jvrunner.testing.contract.streams import StreamContract

__all__ = ["OutageContract", "RejectionContract", "StreamContract", "TargetContract"]
