"""Sets up the engine as the options ask."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from jvrunner.diagnostics import Failure
from jvrunner.engine.commit.staging import Staging
from jvrunner.engine.coordinator import Coordinator
from jvrunner.engine.settings import Settings
from jvrunner.engine.summary import RunFailed
from jvrunner.loading import Options
from jvrunner.planning import Plan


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
