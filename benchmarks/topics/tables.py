"""flights.csv ten times over (310 MB, 14 integer and 5 text columns) into each store."""

import shutil
import sys

from measuring import HERE, WORK, Result, as_columns, flight_types, flights, peer_python, pipeline, side_by_side

SQLITE = '[ a jvm:SQLiteLoader ; jvm:file "out/t.sqlite" ; jvm:table "t" ]'
PARQUET = '[ a jvm:ParquetLoader ; jvm:file "out/t.parquet" ]'
TRANSFORMS = [
    ("dep_delay arr_delay", "integer", "a - b"),
    ("distance", "decimal", "a * 1.609344"),
    ("air_time distance", "integer", "round (b / a * 60)"),
    ("arr_delay", "boolean", "a > 15"),
    ("origin dest", "text", "a + '-' + b"),
    ("carrier", "text", "lowercase a"),
    ("sched_dep_time", "integer", "floor (a / 100) * 60 + a % 100"),
    ("tailnum", "text", "a replace /^N/ with ''"),
]


def clear():
    shutil.rmtree(WORK / "out", ignore_errors=True)
    shutil.rmtree(WORK / "rejected", ignore_errors=True)
    (WORK / "out").mkdir()


def extractor(path, columns=None):
    return f'[ a jvm:TableExtractor ; jvm:source "{path}" ; jvm:columns {columns or as_columns(flight_types())} ]'


def chained(name, *steps):
    return pipeline(name, f"[] a jvm:Pipeline ; jvm:chain ( {' '.join(steps)} ) .")


def transformer(inputs, kind, expression):
    """Each replaces its first input, so that the table to be stored stays as wide."""
    names, types = inputs.split(), flight_types()
    ports = as_columns(
        {port: "decimal" if name == "distance" else types[name] for port, name in zip("ab", names, strict=False)}
    )
    listed = " ".join(f'"{name}"' for name in names)
    return f"""[ a jvm:TableTransformer ; jvm:inputColumns ( {listed} ) ; jvm:outputColumn "{names[0]}" ; jvm:uses
        [ a jvm:Transform ; jvm:from {ports} ; jvm:to [ jvm:name "r" ; jvm:type jvm:{kind} ] ;
          jvm:expression "{expression}" ] ]"""


def measure():
    large = flights(10)
    blocks = f"""[ a jvm:LocalFileExtractor ; jvm:filePath "{large}" ] [ a jvm:TextFileInterpreter ]
        [ a jvm:CSVInterpreter ] [ a jvm:TableInterpreter ; jvm:columns {as_columns(flight_types())} ]"""
    tail_number = """"tailnum" ; jvm:type [ a jvm:ValueType ; jvm:base jvm:text ;
        jvm:constraint [ a jvm:RegexConstraint ; jvm:regex "^[A-Z][0-9A-Z]{1,5}$" ] ]"""
    constrained = as_columns(flight_types()).replace('"tailnum" ; jvm:type jvm:text', tail_number)
    plain, long, transformed = side_by_side(
        chained("sqlite", extractor(large), SQLITE),
        chained("blocks", blocks, SQLITE),
        chained("transforms", extractor(large, constrained), *(transformer(*each) for each in TRANSFORMS), SQLITE),
        before=clear,
    )
    yield Result("into SQLite by the chain of Jayvee's blocks", long, "TableExtractor", plain, 1 / 1.15)
    yield Result("the same with eight transforms and a regex", transformed, "without", plain, 1 / 1.25)

    (huge,) = side_by_side(chained("huge", extractor(flights(100)), SQLITE), runs=1, before=clear)
    flights(100).unlink()
    yield Result("into SQLite, ten times as much (3.1 GB)", huge)

    copy = f"import duckdb; duckdb.sql(\"COPY (FROM read_csv('{large}', nullstr = 'NA')) TO 'out/t.parquet'\")"
    ours, duckdb, dlt = side_by_side(
        chained("parquet", extractor(large), PARQUET),
        [sys.executable, "-c", copy],
        [peer_python(), HERE / "peers/with_dlt.py", large, WORK / "out"],
        before=clear,
    )
    yield Result("into Parquet", ours, "DuckDB `COPY`", duckdb, 1.2)
    yield Result("into Parquet", ours, "dlt", dlt, 2)
    clear()
