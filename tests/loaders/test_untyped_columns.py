"""A column of nothing but nulls does not stand in the way of a later table that has values in it."""

import pyarrow as pa
import pyarrow.parquet as pq

from probes import script
from project import chain


def nulls_and_then(value):
    async def send(self):
        await self.get_writer().send(pa.record_batch({"b": pa.nulls(1)}))
        await self.get_writer().send(pa.record_batch({"b": [value]}))

    return script(send)


def test_in_a_database_it_takes_the_later_type(project):
    project.run(chain(nulls_and_then(5), 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t"'))
    assert project.sql("SELECT b FROM t") == [(None,), (5,)]


def test_in_a_file_it_takes_text(project):
    project.run(chain(nulls_and_then("x"), 'jvm:ParquetLoader ; jvm:file "out.parquet"'))
    assert pq.read_table(project / "out.parquet")["b"].to_pylist() == [None, "x"]
