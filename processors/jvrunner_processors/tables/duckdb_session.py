"""DuckDB as a query meets it, the same in `validate` and in a run."""

from collections import Counter

import duckdb
import pyarrow as pa

from jvrunner import quoted


def connect(megabytes: int, *, spill: str = "", errors_as_json: bool = False) -> duckdb.DuckDBPyConnection:
    """A database in memory that can reach no URL, and no file outside the folder `spill`."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})
    database.execute("SET temp_directory = ?", [spill])
    database.execute("SET memory_limit = ?", [f"{megabytes}MB"])
    database.execute("SET errors_as_json = ?", [errors_as_json])
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
    return database


def require_distinct(columns: list[str]) -> None:
    """Raises `ValueError`, since a later step would keep only one column of each name."""
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise ValueError(f"its result has more than one column named {quoted(repeated)}; use AS, or EXCLUDE")


def sent_type(field: pa.Field) -> pa.DataType:
    """The type in which a column of an answer is sent on. Raises `ValueError` if there is none."""
    if pa.types.is_interval(field.type):
        raise ValueError(f'"{field.name}" is an INTERVAL, which no table holds; take epoch(…), or cast it to VARCHAR')
    # DuckDB sums integers in 128 bits, which Arrow holds as decimals.
    return pa.int64() if field.type == pa.decimal128(38, 0) else field.type
