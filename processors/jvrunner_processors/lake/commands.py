"""The commands `serve` and `query`."""

import asyncio
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jvrunner import Failure, counted, shown_path
from jvrunner.commands import FAILED, INVALID, PATH, aligned, leave, printable, started

if TYPE_CHECKING:
    from jvrunner_processors.lake import Lake, Result

_with_memory = click.option(
    "--memory", type=click.IntRange(128), default=512, metavar="MB", help="What queries may use before they spill."
)

_SHOWN_ROWS = 1000
_SHOWN_CHARACTERS = 60


@click.command()
@click.argument("folder", metavar="LAKE", type=PATH)
@click.option("--port", type=click.IntRange(0, 65535), default=8080, metavar="N", help="8080 by default; 0 is any.")
@click.option("--address", default="127.0.0.1", metavar="IP", help="Beyond loopback it needs a token.")
@click.option("--token", envvar="JVRUNNER_TOKEN", show_envvar=True, help="What every request must show.")
@_with_memory
def serve(folder: Path, port: int, address: str, token: str | None, memory: int) -> None:
    """Answer queries about a lake over HTTP, with an explorer at /."""
    from jvrunner.web import is_loopback, serving
    from jvrunner_processors.lake import Lake
    from jvrunner_processors.lake.server import LakeServer

    async def until_stopped(server: LakeServer) -> None:
        stopped = asyncio.Event()
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, stopped.set)
        async with serving(server.routes(), port, address, token) as url:
            print(f"serving {shown_path(folder)}{missing} at {url}", file=sys.stderr, flush=True)
            await stopped.wait()

    missing = "" if folder.is_dir() else ", which is not there yet,"
    if not token and not is_loopback(address):
        leave(f"other machines can reach {address}, so set JVRUNNER_TOKEN to what they must show", INVALID)
    if folder.is_file():
        leave(f"{shown_path(folder)} is a file, and a lake is a folder", INVALID)
    with _reporting():
        server = LakeServer(Lake(folder, memory_megabytes=memory))
        started()
        asyncio.run(until_stopped(server))


@click.command()
@click.argument("folder", metavar="LAKE", type=PATH)
@click.argument("measure", required=False)
@click.argument("parameters", metavar="[NAME=VALUE]...", nargs=-1)
@click.option("--format", "form", metavar="KIND", help="table, json, csv or parquet. On a terminal table, else json.")
@_with_memory
def query(folder: Path, measure: str | None, parameters: tuple[str, ...], form: str | None, memory: int) -> None:
    """Print the rows or aggregates of a measure, or without one list the measures.

    As in a URL, like groupBy=origin, the parameters are
    columns, startDate, endDate, filter, groupBy, aggregationFunction, timeInterval, bucketOrigin, fill, autoAggregate,
    wholeBuckets, limit, offset, page, pageAcrossGroups, order, countOnly, missingValueBehaviour and
    maximumAmountOfEvents.
    """
    from jvrunner_processors.lake import Lake
    from jvrunner_processors.lake.query.files import file_of
    from jvrunner_processors.lake.query.parameters import Download

    if not folder.is_dir():
        leave(f"there is no lake at {shown_path(folder)}", INVALID)
    if odd := [each for each in parameters if "=" not in each]:
        leave(f'a parameter is written NAME=VALUE, which "{odd[0]}" is not', INVALID)
    pairs = [(name, value) for name, _, value in (each.partition("=") for each in parameters)]
    form = form or dict(pairs).get("format") or ("table" if sys.stdout.isatty() else "json")
    pairs = [pair for pair in pairs if pair[0] != "format"]
    lake = Lake(folder, memory_megabytes=memory)
    started()
    with _reporting():
        if measure is None:
            _list_measures(lake, as_table=form == "table")
            return
        download = Download.parse(pairs if form == "table" else [*pairs, ("format", form)])
        result = lake.answer(measure, download, lake.connect())
        if form == "table":
            _show(result)
        else:
            sys.stdout.buffer.writelines(file_of(result, download))
        sys.stdout.flush()
    if download.auto_aggregate:
        print(f"the interval is {result.interval}", file=sys.stderr)
    if result.partial:
        cut = counted(len(result.partial), "bucket")
        print(f"the dates cut through {cut}; wholeBuckets=true takes all rows of each", file=sys.stderr)


@contextmanager
def _reporting() -> Iterator[None]:
    from jvrunner_processors.lake import BadParameter, UnknownMeasure

    try:
        yield
    except BrokenPipeError:
        # Whatever read the output has had enough, as `head` does.
        with suppress(OSError):
            sys.stdout.close()
    except (Failure, OSError) as error:
        leave(printable(str(error)), INVALID if isinstance(error, BadParameter | UnknownMeasure) else FAILED)


def _list_measures(lake: "Lake", *, as_table: bool) -> None:
    from jvrunner_processors.lake.store.times import to_iso

    measures = lake.measures()
    if not as_table:
        print(json.dumps(measures, ensure_ascii=False))
        return
    rows = [["measure", "rows", "first", "last", "columns"]]
    for each in measures:
        span = [to_iso(1000 * each[end]) if each.get("count") else "" for end in ("firstTime", "lastTime")]
        columns = each.get("error") or ", ".join(column["name"] for column in each["columns"])
        rows.append([each["measureName"], f"{each.get('count', 0):,}", *span, _cell(columns, 200)])
    print(*aligned(rows, right=[1]), sep="\n")


def _show(result: "Result") -> None:
    from jvrunner.rows import as_text
    from jvrunner_processors.lake.store.columns import is_number

    rows = [list(map(_cell, result.schema.names))]
    for batch in result.batches():
        if room := _SHOWN_ROWS + 1 - len(rows):
            columns = (as_text(column[:room]).to_pylist() for column in batch.columns)
            rows += [list(map(_cell, row)) for row in zip(*columns, strict=True)]
    print(*aligned(rows, right=[n for n, kind in enumerate(result.schema.types) if is_number(kind)]), sep="\n")
    rest = ""
    if result.size > _SHOWN_ROWS:
        rest = f", of which the first {_SHOWN_ROWS:,} are shown; --format csv gives all"
    print(counted(result.size, "row") + rest, file=sys.stderr)


def _cell(text: str | None, most: int = _SHOWN_CHARACTERS) -> str:
    shown = printable(" ".join((text or "").split()))
    return shown if len(shown) <= most else shown[: most - 1] + "…"
