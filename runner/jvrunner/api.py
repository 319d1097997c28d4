"""Validates and runs pipelines from Python.

The engine is imported where it is needed, since a program's first use of `jvrunner.run_async` is in its event loop.
"""

import asyncio
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jvrunner.diagnostics import Diagnostic
from jvrunner.loading import File, Options, as_text, fetcher, load, place
from jvrunner.planning import make_plan

if TYPE_CHECKING:
    from jvrunner.engine.coordinator import Coordinator
    from jvrunner.engine.inspection import StoredState
    from jvrunner.engine.summary import Summary


def validate(
    file: File, *, parameters: Mapping[str, object] | None = None, trust: bool = False, fetch_imports: bool = False
) -> list[Diagnostic]:
    """All errors and warnings in a pipeline. It imports no processor's code.

    It calls the checks of installed packages, and with `trust` also those beside the pipeline.
    """
    from jvrunner.checking import check

    return check(Path(file), as_text(parameters or {}), trust=trust, fetch=fetcher(fetch_imports)).diagnostics


async def validate_async(
    file: File, *, parameters: Mapping[str, object] | None = None, trust: bool = False, fetch_imports: bool = False
) -> list[Diagnostic]:
    return await asyncio.to_thread(validate, file, parameters=parameters, trust=trust, fetch_imports=fetch_imports)


def run(file: File, **options: Any) -> "Summary":
    """Validate, run and commit a pipeline, with the given `Options`.

    Raises `InvalidPipeline` if nothing ran, and `RunFailed` if it ran and failed.
    """
    return asyncio.run(run_async(file, **options))


async def run_async(file: File, **options: Any) -> "Summary":
    """Like `run`. Cancelling it aborts the run, and no target changes after that."""
    async with await asyncio.to_thread(_prepared, file, Options(**options)) as coordinator:
        return await coordinator.run()


def stored_states(
    file: File,
    *,
    parameters: Mapping[str, object] | None = None,
    pipeline: str | None = None,
    fetch_imports: bool = False,
) -> list["StoredState"]:
    """The state of each stateful processor in each destination that it feeds. Raises as `run` does."""
    from jvrunner.engine.coordinator import Coordinator
    from jvrunner.engine.inspection import without_sources
    from jvrunner.engine.settings import Settings

    plan = make_plan(without_sources(load(file, Options(parameters or {}, pipeline, fetch_imports=fetch_imports))))
    return asyncio.run(Coordinator(plan, Settings()).inspect()) if plan.copies else []


def _prepared(file: File, options: Options) -> AbstractAsyncContextManager["Coordinator"]:
    from jvrunner.running import coordinated

    return coordinated(place(load(file, options), options), options)
