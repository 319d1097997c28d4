"""An endless run is a series of transactions."""

import pytest

from project import chain, channel, columns, probe

SQLITE = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "{}"'
ROW = "pa.record_batch({'n': [x]})"
# After each transaction the source looks whether its rows are really there.
CHECKING = """
    import sqlite3
    for n in range(5):
        async with self.transaction():
            await self.get_writer().send_many([2 * n, 2 * n + 1])
        assert sqlite3.connect('out.sqlite').execute('SELECT count(*) FROM t').fetchone() == ({each} * (n + 1),)"""
HOARDING = f"""
    held = []
    async def flush():
        await self.get_writer().send_many([{ROW} for x in held])
        held.clear()
    self.flush = flush
    async for message in self.get_reader():
        await asyncio.sleep(0)
        held.append(message)"""


@pytest.mark.parametrize("placement", ["", 'jvm:host "other"', "jvm:replicas 2"])
def test_marks_pass_through_a_plugin_that_knows_nothing_of_them(project, placement):
    project.run(chain(probe("Endless", CHECKING.format(each=2)), probe("Map", ROW, placement), SQLITE.format("t")))
    assert sorted(project.sql("SELECT n FROM t")) == [(n,) for n in range(10)]


def test_a_source_on_another_host_commits_too(project):
    source = probe("Endless", CHECKING.format(each=2), 'jvm:host "other"')
    assert project.run(chain(source, probe("Map", ROW), SQLITE.format("t"))).written[0].count == 10


def test_a_processor_that_holds_data_back_is_flushed(project):
    project.run(chain(probe("Endless", CHECKING.format(each=2)), probe("Script", HOARDING), SQLITE.format("t")))
    assert project.sql("SELECT count(*) FROM t") == [(10,)]


def test_a_mark_waits_for_all_branches(project):
    turtle = f"""<a> a {probe("Endless", CHECKING.format(each=4))} . <b> a {probe("Map", ROW)} .
        <c> a {probe("Script", HOARDING)} . <d> a {SQLITE.format("t")} ."""
    project.run(
        turtle + channel("a", "b") + channel("a", "c", "jvm:HttpChannel") + channel("b", "d") + channel("c", "d")
    )
    assert project.sql("SELECT count(*) FROM t") == [(20,)]


def test_a_mark_passes_a_plugin_that_reads_two_readers_in_step(project):
    zipping = f"""
        async for x in self.get_reader():
            x += await anext(self.get_reader('other'))
            await self.get_writer().send({ROW})"""
    turtle = f"""<a> a {probe("Endless", CHECKING.format(each=2))} . <b> a {probe("Script", zipping)} .
        <c> a {SQLITE.format("t")} ."""
    project.run(turtle + channel("a", "b") + channel("a", "b", "jvm:HttpChannel", reader="other") + channel("b", "c"))
    assert project.sql("SELECT n FROM t") == [(2 * n,) for n in range(10)]


def test_a_failure_keeps_the_earlier_transactions_and_no_part_of_its_own(project):
    failing = probe("Map", f"{ROW} if x != 5 else 1 / 0")
    assert "ZeroDivisionError" in project.failure(
        chain(probe("Endless", CHECKING.format(each=2)), failing, SQLITE.format("t"))
    )
    assert project.sql("SELECT n FROM t") == [(0,), (1,), (2,), (3,)]


def test_a_target_that_has_the_receipts_skips_the_data(project, postgresql):
    source = """
        Path('recalled').write_text(str(sorted(map(sorted, await self.recall_receipts()))))
        async with self.transaction(['key']):
            await self.get_writer().send(pa.record_batch({'n': [1]}))"""
    turtle = f"<a> a {probe('Endless', source)} . <b> a {SQLITE.format('t')} ." + channel("a", "b")
    project.run(turtle)
    both = turtle + f'<c> a jvm:PostgresLoader ; {postgresql.properties} ; jvm:table "t" .' + channel("a", "c")
    for recalled in ("[[], ['key']]", "[['key'], ['key']]"):
        project.run(both)
        assert (project / "recalled").read_text() == recalled
        assert (project.sql("SELECT n FROM t"), postgresql.sql("SELECT n FROM t")) == ([(1,)], "1")


def test_a_source_that_nobody_reads_any_more_ends_without_acknowledging(project):
    source = """
        for n in range(10**9):
            async with self.transaction():
                await self.get_writer().send(pa.record_batch({'n': [n]}))
                await asyncio.sleep(0)"""
    first = probe("Script", "await self.get_writer().send(await anext(self.get_reader()))")
    project.run(chain(probe("Endless", source), first, SQLITE.format("t")))
    assert project.sql("SELECT n FROM t") == [(0,)]


@pytest.mark.parametrize(("last", "rows"), [("n\n2", [(2,)]), ("n\n0", [(1,)]), ("n\nx", [(1,)]), ("n\n", [])])
def test_a_transaction_whose_every_row_is_rejected_replaces_nothing(project, last, rows):
    source = f"""
        for text in ['n\\n1', {last!r}]:
            async with self.transaction():
                await self.get_writer().send(dict(name='x', line=1, text=text))"""
    typed = f"jvm:TableInterpreter ; jvm:columns {columns(n='integer')}"
    steps = "jvm:CSVInterpreter", typed, 'jvm:TableFilter ; jvm:expression "1 / n > 0"'
    project.run(chain(probe("Endless", source), *steps, SQLITE.format("t") + ' ; jvm:mode "replace"'))
    assert project.sql("SELECT n FROM t") == rows


@pytest.mark.parametrize("replacing", ['jvm:mode "replace"', "jvm:dropTable true"])
def test_acknowledged_rows_may_not_be_replaced(project, replacing):
    (fault,) = project.faults(chain("jvm:HttpSource ; jvm:port 0", f"{SQLITE.format('t')} ; {replacing}"))
    assert "has acknowledged" in fault.message
