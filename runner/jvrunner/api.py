"""Validates and runs pipelines from Python."""

import asyncio
import os
import re
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from jvrunner.diagnostics import Diagnostic, Failure, InvalidPipeline, Location, is_url, quoted, shown_path
from jvrunner.engine.commit.staging import Staging
from jvrunner.engine.coordinator import Coordinator
from jvrunner.engine.inspection import StoredState, without_sources
from jvrunner.engine.settings import Settings
from jvrunner.engine.summary import RunFailed, Summary
from jvrunner.pipeline import Limit, Pipeline
from jvrunner.planning import Plan, make_plan

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `run`."""

    parameters: Mapping[str, object] = field(default_factory=dict)
    """Values for `jvm:parameter`, as `-e` gives them."""
    pipeline: str | None = None
    """A regular expression. Only the pipelines whose names contain a match are run."""
    workers: int = 1
    """The processes to spread unpinned processors over."""
    ray: str | None = None
    """The address of a Ray cluster to run hosts on. "auto" is the one running here, and "local" starts one."""
    rejects: File = "rejected"
    """The folder for files of rejected rows."""
    max_rejected: int | str | None = None
    """For every processor, in place of its `jvm:maxRejected`: a count, or a share like "1%"."""
    provenance: File | None = None
    """A file to describe the run in, as PROV-O, whether it succeeds or fails."""
    full_refresh: bool = False
    """Whether stateful sources start over, and their rows replace those that are stored."""
    fetch_imports: bool = False
    """Whether to fetch what `owl:imports` names by URL."""


def validate(
    file: File, *, parameters: Mapping[str, object] | None = None, trust: bool = False, fetch_imports: bool = False
) -> list[Diagnostic]:
    """All errors and warnings in a pipeline. It imports no processor's code.

    It calls the checks of installed packages, and with `trust` also those beside the pipeline.
    """
    from jvrunner.checking import check

    return check(Path(file), _as_text(parameters or {}), trust=trust, fetch=fetcher(fetch_imports)).diagnostics


async def validate_async(
    file: File, *, parameters: Mapping[str, object] | None = None, trust: bool = False, fetch_imports: bool = False
) -> list[Diagnostic]:
    return await asyncio.to_thread(validate, file, parameters=parameters, trust=trust, fetch_imports=fetch_imports)


def run(file: File, **options: Any) -> Summary:
    """Validate, run and commit a pipeline, with the given `Options`.

    Raises `InvalidPipeline` if nothing ran, and `RunFailed` if it ran and failed.
    """
    return asyncio.run(run_async(file, **options))


async def run_async(file: File, **options: Any) -> Summary:
    """Like `run`. Cancelling it aborts the run, and no target changes after that."""
    chosen = Options(**options)
    async with coordinated(await asyncio.to_thread(lambda: place(load(file, chosen), chosen)), chosen) as coordinator:
        return await coordinator.run()


def stored_states(
    file: File,
    *,
    parameters: Mapping[str, object] | None = None,
    pipeline: str | None = None,
    fetch_imports: bool = False,
) -> list[StoredState]:
    """The state of each stateful processor in each destination that it feeds. Raises as `run` does."""
    plan = make_plan(without_sources(load(file, Options(parameters or {}, pipeline, fetch_imports=fetch_imports))))
    return asyncio.run(Coordinator(plan, Settings()).inspect()) if plan.copies else []


def load(file: File, options: Options, *, trust: bool = True) -> Pipeline:
    """Without `trust` the pipeline can be shown, but not run."""
    # rdflib stays out of the processes that only host processors.
    from jvrunner.checking import check

    for path in (options.rejects, options.provenance):
        if path is not None and is_url(path):
            message = f"cannot write to {path}: this takes a local path, not a URL"
            raise InvalidPipeline([Diagnostic(Location(shown_path(Path(file))), "wrong-value", message)])
    fetch = fetcher(options.fetch_imports)
    pipeline = check(Path(file), _as_text(options.parameters), trust=trust, fetch=fetch).pipeline()
    if options.max_rejected is not None:
        pipeline = _limited(pipeline, str(options.max_rejected))
    return pipeline if options.pipeline is None else _matching(pipeline, options.pipeline)


def fetcher(wanted: bool) -> Callable[[str], tuple[str, bytes]] | None:
    """What fetches imports. aiohttp is slow to import, so only a user who asks pays for it."""
    if not wanted:
        return None
    from jvrunner.web.imports import fetch

    return fetch


def place(pipeline: Pipeline, options: Options) -> Plan:
    return make_plan(pipeline, workers=options.workers, cluster=options.ray is not None)


@asynccontextmanager
async def coordinated(
    plan: Plan, options: Options, *, dry_run: bool = False, watched: bool = False
) -> AsyncIterator[Coordinator]:
    """A coordinator that is ready to run. What the options ask for, like a Ray cluster, lasts as long as the block."""
    provenance, launch = None if dry_run else options.provenance, None
    async with AsyncExitStack() as stack:
        rejects = stack.enter_context(tempfile.TemporaryDirectory()) if dry_run else options.rejects
        settings = Settings(Path.cwd() / rejects, checksums=provenance is not None, dry_run=dry_run)
        settings = replace(settings, full_refresh=options.full_refresh, watched=watched)
        if options.ray is not None:
            from jvrunner.engine.cluster import connect

            cluster = await stack.enter_async_context(connect(options.ray, plan))
            settings, launch = replace(settings, address=cluster.address), cluster.launch
        coordinator = Coordinator(plan, settings, launch)
        if provenance is not None:
            await stack.enter_async_context(_recorded(coordinator, Path(provenance)))
        yield coordinator


@asynccontextmanager
async def _recorded(coordinator: Coordinator, path: Path) -> AsyncIterator[None]:
    from jvrunner.provenance import write_provenance

    try:
        # Better to know before the run than after its commit.
        await asyncio.to_thread(lambda: Staging(path.resolve()).remove())
    except (OSError, Failure) as error:
        raise RunFailed(f"cannot write the provenance to {path}: {getattr(error, 'strerror', error)}") from None
    failure = None
    try:
        yield
    except BaseException as error:
        failure = str(error) or "the run was cancelled"
        raise
    finally:
        await asyncio.to_thread(write_provenance, path, coordinator.plan, coordinator.summary(), failure)


def _as_text(parameters: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in parameters.items()}


def _limited(pipeline: Pipeline, text: str) -> Pipeline:
    try:
        limit = Limit.parse(text)
    except ValueError as error:
        message = f'the limit on rejected rows is "{text}": {error}'
        raise InvalidPipeline([Diagnostic(Location(shown_path(pipeline.path)), "wrong-value", message)]) from None
    steps = {
        name: replace(step, traits=replace(step.traits, max_rejected=limit)) for name, step in pipeline.steps.items()
    }
    return replace(pipeline, steps=steps)


def _matching(pipeline: Pipeline, pattern: str) -> Pipeline:
    groups = {step.group for step in pipeline.steps.values() if step.group}
    try:
        chosen = {group for group in groups if re.search(pattern, group)}
        problem = f'no pipeline matches "{pattern}"'
    except re.error as error:
        chosen, problem = set(), f'"{pattern}" is not a regular expression: {error}'
    if not chosen:
        hint = (
            f"the file has {quoted(sorted(groups))}" if groups else "name one: <name> a jvm:Pipeline ; jvm:chain ( … )"
        )
        raise InvalidPipeline([Diagnostic(Location(shown_path(pipeline.path)), "no-processors", problem, hint)])
    # Whatever channels join to a chosen pipeline is part of it.
    names = [name for name, step in pipeline.steps.items() if step.group in chosen]
    seen = set(names)
    for name in names:
        joined = {end for c in (*pipeline.inputs[name], *pipeline.outputs[name]) for end in (c.producer, c.consumer)}
        names += joined - seen
        seen |= joined
    return pipeline.only(seen)
