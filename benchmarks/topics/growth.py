"""Processors and commands that no other topic times, on flights.csv and on ten times that. Linear is 0.10x."""

import socket
import threading
import urllib.request
import zipfile
from contextlib import contextmanager, suppress

from measuring import JVRUNNER, WORK, Result, as_columns, flight_types, flights, side_by_side
from topics.placement import burning
from topics.tables import PARQUET, chained, clear, extractor

DISCARD = "[ a jvm:Discard ]"


def commands(times):
    """In an order in which each finds the files that it needs."""
    csv, kept = flights(times), f"kept-{times}"
    if not (packed := WORK / f"{kept}.zip").exists():
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(csv, "f.csv")
    read, text = extractor(csv), f'[ a jvm:LocalFileExtractor ; jvm:filePath "{csv}" ] [ a jvm:TextFileInterpreter ]'
    chains = {
        "CSVFileLoader": [read, '[ a jvm:CSVFileLoader ; jvm:file "out/t.csv" ]'],
        "JsonLinesLoader": [read, f'[ a jvm:JsonLinesLoader ; jvm:file "{kept}.jsonl" ]'],
        "ParquetLoader": [read, PARQUET.replace("out/t", kept)],
        "reading JSON Lines": [extractor(f"{kept}.jsonl"), DISCARD],
        "reading Parquet": [extractor(f"{kept}.parquet"), DISCARD],
        "TableFilter": [read, "[ a jvm:TableFilter ; jvm:expression \"dep_delay > 0 and origin == 'JFK'\" ]", DISCARD],
        "SqlQuery": [
            read,
            '[ a jvm:SqlQuery ; jvm:query "SELECT dest, avg(arr_delay) FROM input GROUP BY 1" ]',
            DISCARD,
        ],
        "upserting into SQLite": [
            read,
            '[ a jvm:SQLiteLoader ; jvm:file "out/t" ; jvm:table "t" ; jvm:key ( "time_hour" "carrier" "flight" ) ]',
        ],
        "Reporter": [read, "[ a jvm:Reporter ]"],
        "Command, with Arrow": [read, '[ a jvm:Command ; jvm:command ( "cat" ) ; jvm:format "arrow" ]', DISCARD],
        "ArchiveInterpreter and FilePicker": [
            f'[ a jvm:LocalFileExtractor ; jvm:filePath "{packed}" ]',
            '[ a jvm:ArchiveInterpreter ; jvm:archiveType "zip" ]',
            '[ a jvm:FilePicker ; jvm:path "f.csv" ]',
            DISCARD,
        ],
        "the blocks that edit lines and cells": [
            text,
            "[ a jvm:TextRangeSelector ; jvm:lineTo 99999999 ] [ a jvm:TextLineDeleter ; jvm:lines ( 2 ) ]",
            '[ a jvm:CSVInterpreter ] [ a jvm:CellRangeSelector ; jvm:select "A1:S*" ]',
            '[ a jvm:RowDeleter ; jvm:delete "row 2" ]',
            '[ a jvm:CellWriter ; jvm:at "A1" ; jvm:write "y" ] [ a jvm:ColumnDeleter ; jvm:delete "column A" ]',
            f"[ a jvm:TableInterpreter ; jvm:columns {as_columns(dict(list(flight_types().items())[1:]))} ]",
            DISCARD,
        ],
    }
    found = {name: chained(f"growth-{times}-{n}", *steps) for n, (name, steps) in enumerate(chains.items())}
    return found | {"`infer`": [JVRUNNER, "infer", csv], "`--preview 5`": [*found["CSVFileLoader"], "--preview", 5]}


@contextmanager
def scraping():
    """Reads /metrics on the port that it yields, whenever something listens there."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, over = probe.getsockname()[1], threading.Event()

    def scrape():
        while not over.wait(0.5):
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
                answer.read()

    threading.Thread(target=scrape, daemon=True).start()
    yield port
    over.set()


def measure():
    small, large = commands(1), commands(10)
    for name in small:
        ten_times, once = side_by_side(large[name], small[name], runs=1, before=clear)
        yield Result(f"{name}, 310 MB", ten_times, "31 MB", once)
    # It must outlast the ten seconds for which a run waits until its page is opened.
    long_run = burning(1, messages=10_000)
    with scraping() as port:
        watched, plain = side_by_side([*long_run, "--ui-port", port], long_run)
    yield Result("a long run with /metrics read twice a second", watched, "without", plain, 1 / 1.03)
    for path in WORK.glob("kept-*"):
        path.unlink()
    clear()
