"""A loader that replaces, behind an endless source."""

import pytest

from probes import endless
from project import chain, columns

SQLITE = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "{}"'


@pytest.mark.parametrize(("last", "rows"), [("n\n2", [(2,)]), ("n\n0", [(1,)]), ("n\nx", [(1,)]), ("n\n", [])])
def test_a_transaction_whose_every_row_is_rejected_replaces_nothing(project, last, rows):
    async def source(self):
        for text in ["n\n1", last]:
            async with self.transaction():
                await self.get_writer().send({"name": "x", "line": 1, "text": text})

    typed = f"jvm:TableInterpreter ; jvm:columns {columns(n='integer')}"
    steps = "jvm:CSVInterpreter", typed, 'jvm:TableFilter ; jvm:expression "1 / n > 0"'
    project.run(chain(endless(source), *steps, SQLITE.format("t") + ' ; jvm:mode "replace"'))
    assert project.sql("SELECT n FROM t") == rows


@pytest.mark.parametrize("replacing", ['jvm:mode "replace"', "jvm:dropTable true"])
def test_acknowledged_rows_may_not_be_replaced(project, replacing):
    (fault,) = project.faults(chain("jvm:HttpSource ; jvm:port 0", f"{SQLITE.format('t')} ; {replacing}"))
    assert "has acknowledged" in fault.message
