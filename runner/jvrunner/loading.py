"""Makes a pipeline and a plan of a file and the options for its run. It imports nothing of the engine."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from jvrunner.diagnostics import Diagnostic, InvalidPipeline, Location, is_url, quoted, shown_path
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


def load(file: File, options: Options, *, trust: bool = True) -> Pipeline:
    """Without `trust` the pipeline can be shown, but not run."""
    # rdflib stays out of the processes that only host processors.
    from jvrunner.checking import check

    for path in (options.rejects, options.provenance):
        if path is not None and is_url(path):
            message = f"cannot write to {path}: this takes a local path, not a URL"
            raise InvalidPipeline([Diagnostic(Location(shown_path(Path(file))), "wrong-value", message)])
    fetch = fetcher(options.fetch_imports)
    pipeline = check(Path(file), as_text(options.parameters), trust=trust, fetch=fetch).pipeline()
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


def as_text(parameters: Mapping[str, object]) -> dict[str, str]:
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
