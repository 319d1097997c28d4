"""An endless run is a series of transactions."""

import asyncio
import itertools
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest

import jvrunner
from probes import apply, endless, script
from project import chain, channel

SQLITE = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "{}"'


def row(n):
    return pa.record_batch({"n": [n]})


def checking(rows_each, more=""):
    """A source of five transactions, which looks after each whether its rows are really there."""

    async def run(self):
        for n in range(5):
            async with self.transaction():
                await self.get_writer().send_many([2 * n, 2 * n + 1])
            with closing(sqlite3.connect("out.sqlite")) as database:
                assert database.execute("SELECT count(*) FROM t").fetchone() == (rows_each * (n + 1),)

    return endless(run, more)


class Hoard(jvrunner.Processor):
    def __init__(self):
        self.held = []

    async def run(self):
        async for message in self.get_reader():
            await asyncio.sleep(0)
            self.held.append(message)

    async def flush(self):
        await self.get_writer().send_many([row(n) for n in self.held])
        self.held.clear()


@pytest.mark.parametrize("placement", ["", 'jvm:host "other"', "jvm:replicas 2"])
def test_marks_pass_through_a_plugin_that_knows_nothing_of_them(project, placement):
    project.run(chain(checking(2), apply(row, placement), SQLITE.format("t")))
    assert sorted(project.sql("SELECT n FROM t")) == [(n,) for n in range(10)]


def test_a_source_on_another_host_commits_too(project):
    source = checking(2, 'jvm:host "other"')
    assert project.run(chain(source, apply(row), SQLITE.format("t"))).written[0].count == 10


def test_a_processor_that_holds_data_back_is_flushed(project):
    project.run(chain(checking(2), script(Hoard), SQLITE.format("t")))
    assert project.sql("SELECT count(*) FROM t") == [(10,)]


def test_a_mark_waits_for_all_branches(project):
    turtle = f"""<a> a {checking(4)} . <b> a {apply(row)} .
        <c> a {script(Hoard)} . <d> a {SQLITE.format("t")} ."""
    project.run(
        turtle + channel("a", "b") + channel("a", "c", "jvm:HttpChannel") + channel("b", "d") + channel("c", "d")
    )
    assert project.sql("SELECT count(*) FROM t") == [(20,)]


def test_a_mark_passes_a_plugin_that_reads_two_readers_in_step(project):
    async def zipping(self):
        async for x in self.get_reader():
            x += await anext(self.get_reader("other"))
            await self.get_writer().send(row(x))

    turtle = f"""<a> a {checking(2)} . <b> a {script(zipping)} .
        <c> a {SQLITE.format("t")} ."""
    project.run(turtle + channel("a", "b") + channel("a", "b", "jvm:HttpChannel", reader="other") + channel("b", "c"))
    assert project.sql("SELECT n FROM t") == [(2 * n,) for n in range(10)]


def test_a_failure_keeps_the_earlier_transactions_and_no_part_of_its_own(project):
    failing = apply(lambda n: row(n) if n != 5 else 1 / 0)
    assert "ZeroDivisionError" in project.failure(chain(checking(2), failing, SQLITE.format("t")))
    assert project.sql("SELECT n FROM t") == [(0,), (1,), (2,), (3,)]


def test_a_source_that_nobody_reads_any_more_ends_without_acknowledging(project):
    async def source(self):
        for n in itertools.count():
            async with self.transaction():
                await self.get_writer().send(pa.record_batch({"n": [n]}))
                await asyncio.sleep(0)

    async def first(self):
        await self.get_writer().send(await anext(self.get_reader()))

    project.run(chain(endless(source), script(first), SQLITE.format("t")))
    assert project.sql("SELECT n FROM t") == [(0,)]
