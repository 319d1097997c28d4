"""Reading Parquet."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from project import columns
from tables.blocks import source

COLUMNS = f"jvm:columns {columns(id='integer', day='date', v='decimal')}"


def test_parquet_keeps_its_types_or_takes_the_declared_ones(project):
    table = pa.table(
        {"id": pa.array([1, 2**64 - 1], pa.uint64()), "day": ["31.01.2024", None], "v": [Decimal("0.3"), None]}
    )
    pq.write_table(table, project / "in.parquet")
    assert project.table(source("in.parquet"))[1] == {"id": 2**64 - 1, "day": None, "v": None}
    assert project.table(source("in.parquet", COLUMNS)) == [{"id": 1, "day": "2024-01-31", "v": 0.3}]
    assert [row["line"] for row in project.rejects()] == ["2"]
