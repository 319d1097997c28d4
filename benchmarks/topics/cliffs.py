"""Awkward inputs, beside a plain one of the same size: flights.csv three times over (93 MB), into SQLite."""

import csv
import gzip
import random
import shutil
import sys

import openpyxl

from measuring import WORK, Result, as_columns, flight_types, flights, side_by_side
from topics.tables import SQLITE, chained, clear, extractor


def rewritten(name, change, **dialect):
    """The file with `change(row, number)` for each row below the header."""
    if not (path := WORK / name).exists():
        with flights(3).open() as source, path.open("w", newline="") as target:
            rows, writer = csv.reader(source), csv.writer(target, **dialect)
            writer.writerow(next(rows))
            writer.writerows(change(row, number) for number, row in enumerate(rows))
    return path


def wide(columns):
    if not (path := WORK / f"wide-{columns}.csv").exists():
        chance = random.Random(1)
        rows = [",".join(str(chance.randrange(10_000)) for _ in range(columns)) + "\n" for _ in range(100)]
        path.write_text(",".join(f"c{n}" for n in range(columns)) + "\n" + "".join(rows) * (190_000 // columns))
    return extractor(path, as_columns({f"c{n}": "integer" for n in range(columns)}))


def workbook():
    if not (path := WORK / "flights.xlsx").exists():
        sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
        with flights().open() as source:
            for row in csv.reader(source):
                sheet.append(
                    [int(cell) if cell.lstrip("-").isdigit() else None if cell == "NA" else cell for cell in row]
                )
        book.save(path)
    return path


def measure():
    if not (packed := WORK / "flights-3.csv.gz").exists():
        with flights(3).open("rb") as source, gzip.open(packed, "wb", compresslevel=1) as target:
            shutil.copyfileobj(source, target)
    types = flight_types()
    decimals = as_columns(types | dict.fromkeys(["dep_time", "distance", "air_time"], "decimal"))

    def with_commas(row, number):
        return [f"{cell},{number % 97}" if n in (3, 14, 15) and cell != "NA" else cell for n, cell in enumerate(row)]

    def with_date(row, _):
        return [*row[:-1], f"{row[2]}.{row[1]}.{row[0]} {row[16]}:{row[17]:0>2}"]

    cases = {
        "10% bad rows": extractor(rewritten("bad.csv", lambda row, n: row if n % 10 else [*row[:3], "?", *row[4:]])),
        "10% short rows": extractor(rewritten("short.csv", lambda row, n: row if n % 10 else row[:-2])),
        "decimal commas": extractor(rewritten("commas.csv", with_commas, delimiter=";"), decimals),
        "German timestamps": extractor(
            rewritten("dates.csv", with_date), as_columns(types | {"time_hour": "timestamp"})
        ),
        "every cell quoted (130 MB)": extractor(rewritten("quoted.csv", lambda row, _: row, quoting=csv.QUOTE_ALL)),
        "gzipped": extractor(packed),
        "1,000 columns": wide(1000),
    }
    commands = [chained(f"cliff-{n}", step, SQLITE) for n, step in enumerate([extractor(flights(3)), *cases.values()])]
    plain, *timings = side_by_side(*commands, before=clear)
    for name, timing in zip(cases, timings, strict=True):
        yield Result(name, timing, "plain", plain)
    bare = f"import python_calamine as c; c.load_workbook('{workbook()}').get_sheet_by_index(0).to_python()"
    ours, theirs = side_by_side(
        chained("workbook", extractor(workbook()), SQLITE), [sys.executable, "-c", bare], before=clear
    )
    yield Result("a workbook of 336,776 rows", ours, "only reading it with calamine", theirs)
    clear()
