"""Tests a processor or a pipeline with its ends replaced, and a target or a source against its contract."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jvrunner.loading import File, Options, load
from jvrunner.testing.contract import OutageContract, RejectionContract, SourceContract, StreamContract, TargetContract
from jvrunner.testing.dry_run import Given, Outcome, run_with_doubles
from jvrunner.testing.preamble import preamble

__all__ = [
    "OutageContract",
    "Outcome",
    "RejectionContract",
    "SourceContract",
    "StreamContract",
    "TargetContract",
    "check",
    "run_pipeline",
    "run_processor",
]


def run_pipeline(
    file: File, given: Mapping[str, Given] | None = None, *, parameters: Mapping[str, object] | None = None
) -> Outcome:
    """Run a pipeline. `given` has, by a source's name, the messages for it to send or the text of its file.

    The outcome has what reached each loader, by its name. Raises `InvalidPipeline` and `RunFailed`.
    """
    return run_with_doubles(load(file, Options(parameters or {})), given or {})


def run_processor(
    processor: str, given: Iterable[Any] | Mapping[str, Given] = (), *, imports: File | None = None
) -> Outcome:
    """Run one processor, written like "[ a ex:Scale ; ex:factor 3 ]" with the prefixes of the file `imports`.

    `given` has the messages for its reader, or those for each by name. The outcome has what it wrote, by writer.
    """
    from jvrunner.testing.cases import find_cases

    # Here, so that a relative path in `processor` means what it does to the caller.
    with tempfile.NamedTemporaryFile("w", dir=".", prefix=".", suffix=".ttl", encoding="utf-8") as file:
        file.write(f"{preamble([imports] if imports else [])} <urn:subject> a jvm:Test ; jvm:subject {processor} .")
        file.flush()
        (case,) = [case for case in find_cases(Path(file.name)) if case.name == "<urn:subject>"]
    return run_with_doubles(case.pipeline, given if isinstance(given, Mapping) else {"": given}, whole=False)


def check(path: File) -> None:
    """Run the tests in a Turtle file or a folder of them, and raise `AssertionError` if any fails."""
    from jvrunner.testing.cases import find_cases

    __tracebackhide__ = True
    if not (cases := find_cases(Path(path))):
        raise AssertionError(f"there is no jvm:Test in {path}")
    if problems := [f"{case.location}: {case.name}\n{problem}" for case in cases if (problem := case.run())]:
        raise AssertionError("\n\n".join(problems))
