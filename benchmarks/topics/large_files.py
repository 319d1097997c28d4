"""Generated files of about 300 MB, and a tenth of each, beside DuckDB with the same types and compression."""

import statistics
import sys
from dataclasses import dataclass

import generated
from measuring import Result, Timing, as_columns, side_by_side
from topics.tables import chained, clear

SENSORS = {"time": "timestamp", "sensor": "text"} | dict.fromkeys(
    ["temperature", "humidity", "pressure", "voltage"], "decimal"
)
BOOKINGS = {"Beleg": "integer", "Datum": "date", "Filiale": "text", "Betrag": "decimal"}
REVIEWS = {"id": "integer", "author": "text", "stars": "integer", "review": "text"}
SQL_TYPES = {"text": "VARCHAR", "integer": "BIGINT", "decimal": "DOUBLE", "date": "DATE", "timestamp": "TIMESTAMP"}
GERMAN = ", delim = ';', decimal_separator = ',', thousands = '.', dateformat = '%d.%m.%Y'"
TARGETS = {
    "Parquet": ("ParquetLoader", "out/t.parquet"),
    "JSON Lines": ("JsonLinesLoader", "out/t.jsonl"),
    "CSV": ("CSVFileLoader", "out/t.csv"),
}


@dataclass(frozen=True)
class Source:
    extractor: str
    sql: str


def from_csv(path, types, options=""):
    """Both are told the types. Only DuckDB is told how they are spelled."""
    columns = {name: SQL_TYPES[kind] for name, kind in types.items()}
    return Source(
        f'[ a jvm:TableExtractor ; jvm:source "{path}" ; jvm:columns {as_columns(types)} ]',
        f"read_csv('{path}', header = true, columns = {columns}{options})",
    )


def from_json(path):
    return Source(f'[ a jvm:TableExtractor ; jvm:source "{path}" ]', f"read_json('{path}')")


def from_declared_json(path, types, sql_types, selected="*"):
    """A name with points is a path."""
    columns = " ".join(
        f'[ jvm:name "c{number}" ; jvm:keyPath "{name}" ; jvm:type jvm:{kind} ]'
        for number, (name, kind) in enumerate(types.items())
    )
    return Source(
        f'[ a jvm:TableExtractor ; jvm:source "{path}" ; jvm:columns ( {columns} ) ]',
        f"(SELECT {selected} FROM read_json('{path}', columns = {sql_types}))",
    )


def copied(source, target):
    """Our timing and DuckDB's."""
    loader, file = TARGETS[target]
    copy = f"COPY (FROM {source.sql}) TO '{file}'"
    return side_by_side(
        chained("large", source.extractor, f'[ a jvm:{loader} ; jvm:file "{file}" ]'),
        [sys.executable, "-c", f"import duckdb; duckdb.sql({copy!r})"],
        before=clear,
    )


def cases(share):
    sensors, orders = from_csv(generated.sensors(share), SENSORS), generated.orders(share)
    return [
        ("sensor readings", sensors, "Parquet"),
        ("German bookings", from_csv(generated.bookings(share), BOOKINGS, GERMAN), "Parquet"),
        ("quoted prose", from_csv(generated.reviews(share), REVIEWS), "Parquet"),
        ("orders as JSON Lines", from_json(orders["JSON Lines"]), "Parquet"),
        ("orders as one list", from_json(orders["one list"]), "Parquet"),
        ("sensor readings", sensors, "JSON Lines"),
        ("sensor readings", sensors, "CSV"),
    ]


def further_cases():
    orders = generated.orders()["JSON Lines"]
    own = {"id": "integer", "placed": "timestamp", "status": "text"}
    in_sql = {name: SQL_TYPES[kind] for name, kind in own.items()}
    scalars = own | {"customer.id": "integer", "customer.address.city": "text"}
    customer = {"customer": "STRUCT(id BIGINT, address STRUCT(city VARCHAR))"}
    nested = dict.fromkeys(["customer", "items"], "text")
    floats = {"time": "timestamp", "sensor": "text"} | {f"value{number}": "decimal" for number in range(4)}
    return {
        "orders with five declared scalars": from_declared_json(orders, scalars, in_sql | customer, ", ".join(scalars)),
        "orders with their nested values declared as text": from_declared_json(
            orders, own | nested, in_sql | dict.fromkeys(nested, "VARCHAR")
        ),
        "floats that all have three decimals": from_csv(generated.fixed_decimals(), floats),
    }


def geometric_mean(timings):
    """With the most memory that any took."""
    seconds = statistics.geometric_mean(timing.seconds for timing in timings)
    return Timing(seconds, max(timing.megabytes for timing in timings))


def measure():
    for share, size, least, mean in [(1, "300 MB", 0.7, 1), (10, "30 MB", None, None)]:
        pairs = []
        for name, source, target in cases(share):
            ours, duckdb = copied(source, target)
            pairs.append((ours, duckdb))
            yield Result(f"{size} of {name}, to {target}", ours, "DuckDB", duckdb, least)
        ours, duckdb = map(geometric_mean, zip(*pairs, strict=True))
        yield Result(f"**the geometric mean at {size}**", ours, "DuckDB", duckdb, mean)
    for name, source in further_cases().items():
        ours, duckdb = copied(source, "Parquet")
        yield Result(f"300 MB of {name}, to Parquet", ours, "DuckDB", duckdb)
    clear()
