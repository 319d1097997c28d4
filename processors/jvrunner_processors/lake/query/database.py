"""DuckDB, held to a bounded amount of memory and kept off the network."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

from jvrunner import Failure
from jvrunner.rows import at_least_empty

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MEMORY_MEGABYTES = 512
_MEGABYTES_A_THREAD = 128
_CELLS_A_BATCH = 2**17


class Database:
    """What does not fit in its memory goes to a temporary folder."""

    def __init__(self, megabytes: int) -> None:
        import duckdb

        spill = tempfile.mkdtemp(prefix="jvrunner-query-")
        weakref.finalize(self, shutil.rmtree, spill, ignore_errors=True)
        self._root = duckdb.connect(
            config={
                "memory_limit": f"{megabytes}MiB",
                "threads": max(1, min(os.cpu_count() or 1, megabytes // _MEGABYTES_A_THREAD)),
                "temp_directory": spill,
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                # The system caches files already.
                "enable_external_file_cache": False,
            }
        )
        self._root.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL parquet_metadata_cache = true")

    def connect(self) -> "DuckDBPyConnection":
        return self._root.cursor()


def batches(connection: "DuckDBPyConnection", text: str, values: list[object]) -> Iterator[pa.RecordBatch]:
    """The rows of a statement, in at least one batch, which may be empty."""
    import duckdb

    try:
        relation = connection.sql(text, params=values)
        with relation.to_arrow_reader(max(_CELLS_A_BATCH // len(relation.columns), 256)) as reader:
            yield from at_least_empty(reader, reader.schema)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        # An error after the first batch comes as a plain OSError, so only DuckDB's text tells its kind.
        hint = "; ask for less at once, or raise --memory" if "Out of Memory" in reason else ""
        raise Failure(f"the query failed: {reason}{hint}") from None
