"""Jobs that a Python program runs, beside the same by the command line, which tunes its process for them."""

import shutil
import subprocess
import sys

from measuring import ENVIRONMENT, HERE, WORK, Result, Timing, as_columns, flight_types, flights, side_by_side
from topics.apis import shop
from topics.event_streams import write_events
from topics.folders import COLUMNS, write_files
from topics.linked_data import chain

OUTPUT = WORK / "calls"


def jobs(api):
    write_files(WORK / "small-files", 300)
    write_events(0, 2000, 8)
    return {
        "flights.csv into DuckDB": [
            f'TableExtractor ; jvm:source "{flights().name}" ; jvm:columns {as_columns(flight_types())}',
            'DuckDBLoader ; jvm:file "calls/flights.duckdb" ; jvm:table "flights"',
        ],
        "300 new files into SQLite": [
            f'TableExtractor ; jvm:source "small-files/*.csv" ; jvm:onlyNew true ; jvm:columns {COLUMNS}',
            'SQLiteLoader ; jvm:file "calls/sales.sqlite" ; jvm:table "sales"',
        ],
        "10,000 orders by a cursor into a Parquet folder": [
            f'TableExtractor ; jvm:source "{api}orders" ; jvm:records "data" ; jvm:cursor "updated_at" ;'
            ' jvm:paging [ jvm:next "meta.cursor" ; jvm:queryParameter "cursor" ]',
            'ParquetLoader ; jvm:folder "calls/orders"',
        ],
        "2,000 changes into a feed": [
            'LocalFileExtractor ; jvm:filePath "events.ttl"',
            "RdfInterpreter",
            "ChangeDetector",
            'LdesLoader ; jvm:folder "calls/feed" ; jvm:url "https://example.org/"',
        ],
    }


def measure():
    holds = []
    with shop(10_000) as api:
        for work, steps in jobs(api).items():
            command = chain("call", *steps)
            call = [sys.executable, "-c", "import jvrunner; jvrunner.run('call.ttl')"]
            ours, theirs = side_by_side(call, command, before=lambda: shutil.rmtree(OUTPUT, ignore_errors=True))
            yield Result(f"{work}, by `jvrunner.run`", ours, "the command line", theirs)
            twice = [sys.executable, HERE / "peers/on_a_loop.py", "call.ttl", OUTPUT]
            again, hold = map(float, subprocess.check_output(twice, cwd=WORK, env=ENVIRONMENT).split())
            yield Result("a second call in that process", Timing(again), "the command line", theirs)
            holds.append(hold)
    yield Result("the longest that `run_async` holds the event loop in any of these", Timing(max(holds)))
    shutil.rmtree(OUTPUT)
    shutil.rmtree(WORK / "small-files")
