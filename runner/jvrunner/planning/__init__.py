"""The fourth stage: decides where each processor runs, and so which transport each channel gets."""

from jvrunner.planning.model import MAIN, Copy, Plan, Route
from jvrunner.planning.placing import make_plan
from jvrunner.planning.rules import placement_faults

__all__ = ["MAIN", "Copy", "Plan", "Route", "make_plan", "placement_faults"]
