"""Receipts keep a transaction that comes again from being stored twice."""

from pathlib import Path

import pyarrow as pa

from probes import endless
from project import channel

SQLITE = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "{}"'


def test_a_target_that_has_the_receipts_skips_the_data(project, postgresql):
    async def source(self):
        Path("recalled").write_text(str(sorted(map(sorted, await self.recall_receipts()))))
        async with self.transaction(["key"]):
            await self.get_writer().send(pa.record_batch({"n": [1]}))

    turtle = f"<a> a {endless(source)} . <b> a {SQLITE.format('t')} ." + channel("a", "b")
    project.run(turtle)
    both = turtle + f'<c> a jvm:PostgresLoader ; {postgresql.properties} ; jvm:table "t" .' + channel("a", "c")
    for recalled in ("[[], ['key']]", "[['key'], ['key']]"):
        project.run(both)
        assert (project / "recalled").read_text() == recalled
        assert (project.sql("SELECT n FROM t"), postgresql.sql("SELECT n FROM t")) == ([(1,)], "1")
