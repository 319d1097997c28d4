"""Reading Parquet."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from probes import apply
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


@pytest.mark.parametrize(
    "table",
    [
        lambda: {"repeated": pa.repeat("text " * 400, 20_000)},
        lambda: {"later": [""] * 100 + [f"{number:02000}" for number in range(19_900)]},
        lambda: {f"c{number}": pa.repeat(1, 20_000) for number in range(250)},
    ],
)
def test_long_or_wide_rows_come_in_batches_of_a_few_megabytes(project, table):
    pq.write_table(pa.table(table()), project / "in.parquet")
    sizes = project.table(source("in.parquet"), apply(lambda batch: [batch.num_rows, batch.nbytes]))
    assert sum(rows for rows, _ in sizes) == 20_000
    assert max(size for _, size in sizes) < 10_000_000
