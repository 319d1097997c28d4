"""A drop folder of 10,000 files with ten rows each."""

import os
import shutil

from measuring import WORK, Result, as_columns, pipeline, side_by_side

FILES, ROWS = 10_000, 10
COLUMNS = as_columns({"id": "integer", "name": "text", "price": "decimal"})


def loading(name, folder):
    return pipeline(
        name,
        f"""[] a jvm:Pipeline ; jvm:chain (
            [ a jvm:TableExtractor ; jvm:source "drop/{folder}/*.csv" ; jvm:onlyNew true ; jvm:sourceColumn "file" ;
              jvm:columns {COLUMNS} ]
            [ a jvm:SQLiteLoader ; jvm:file "drop/{name}.sqlite" ; jvm:table "sales" ] ) .""",
    )


def write_files(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        ids = range(number * ROWS, (number + 1) * ROWS)
        file = folder / f"{number:05}.csv"
        file.write_text("id,name,price\n" + "".join(f"{n},item {n},{n % 90}.5\n" for n in ids))
        os.utime(file, (0, 0))


def measure():
    drop = WORK / "drop"
    write_files(drop / "full", FILES)
    write_files(drop / "empty", 0)
    full = loading("full", "full")
    [first] = side_by_side(full, runs=1, before=lambda: (drop / "full.sqlite").unlink(missing_ok=True))
    yield Result("the first load of 10,000 small files into SQLite", first)
    idle = pipeline("idle", "[] a jvm:Pipeline ; jvm:chain ( [ a jvm:Range ; jvm:end 0 ] [ a jvm:Reporter ] ) .")
    again, empty, start = side_by_side(full, loading("empty", "empty"), idle, runs=7)
    yield Result("finding nothing new among them", again, "the same on an empty folder", empty, 1 / 1.5)
    yield Result("finding nothing new among them", again, "an empty Range, which needs no Arrow", start, 1 / 1.5)
    shutil.rmtree(drop)
