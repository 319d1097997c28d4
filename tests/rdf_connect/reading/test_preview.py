"""What a preview runs of RDF-Connect's processors."""

import json

import pytest

from jvrunner.cli.previewing import Taps
from project import chain

# Echo needs no writer, and Relay does.
RELAY = """ex:Relay rdfc:jsImplementationOf rdfc:Processor ; rdfc:file <node_modules/package/echo.js> .
    [] a sh:NodeShape ; sh:targetClass ex:Relay ; sh:property ex:In, ex:Out ."""


@pytest.mark.parametrize(
    ("steps", "shown", "held_back"),
    [
        (["rdfc:Echo"], ["Send"], []),
        (["ex:Relay", "rdfc:Echo", "jvm:Reporter"], ["Send", "Relay"], ["Echo"]),
        (["rdfc:Echo", "ex:Relay", "jvm:Reporter"], ["Send", "Echo", "Relay"], []),
    ],
)
def test_what_may_store_runs_only_to_feed_what_is_shown(reading, steps, shown, held_back):
    taps = Taps.for_preview(reading.load(chain("rdfc:Send", *steps) + RELAY), 1)
    assert [name for name, step in taps.pipeline.steps.items() if step.kind != "tap"] == shown
    assert taps.held_back == held_back


def test_a_dry_run_saves_no_progress(reading):
    fetch = "<it> a rdfc:Fetch ; rdfc:url 'u'"
    dry, plain = reading.instance(f"{fetch} ; rdfc:savePath <state> .").without_state(), reading.instance(f"{fetch} .")
    assert (dry.runner, json.loads(dry.arguments)) == (plain.runner, json.loads(plain.arguments))
