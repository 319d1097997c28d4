"""Too many rejected rows commit nothing."""

import pytest

from ledgers import LEDGERS, book, numbers
from project import chain, channel, columns

LOADER = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t"'


def extractor(project, good, bad, more=""):
    project.write("in.csv", "n\n" + "1\n" * good + "x\n" * bad)
    return f'jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {columns(n="integer")} ; {more}'


@pytest.fixture
def loaded(project):
    project.run(chain(extractor(project, 77, 0), LOADER))
    return lambda: project.sql("SELECT count(*) FROM t")[0][0]


@pytest.mark.parametrize(
    ("good", "bad", "limit"),
    [(1, 9, ""), (10, 10, ""), (1, 999, '"100%"'), (5, 2, "2"), (99, 1, '"1%"'), (199, 1, '"0.5 %"'), (5, 0, "0")],
)
def test_within_the_limit_the_good_rows_are_committed(project, loaded, good, bad, limit):
    project.run(chain(extractor(project, good, bad, limit and f"jvm:maxRejected {limit}"), LOADER))
    assert loaded() == good


@pytest.mark.parametrize(
    ("good", "bad", "limit", "words"),
    [
        (1, 999, "", "it rejected 999 of 1,000 rows, which is more than half"),
        (9, 10, "", "it rejected 10 of 19 rows"),
        (5, 3, "2", "jvm:maxRejected allows 2"),
        (5, 1, "0", "jvm:maxRejected allows 0"),
        (98, 1, '"1%"', "jvm:maxRejected allows 1%"),
        (0, 2, '"100%"', "rejected (2 rows)"),
    ],
)
def test_past_the_limit_the_old_table_stays_and_the_rejects_are_kept(project, loaded, good, bad, limit, words):
    assert words in project.failure(chain(extractor(project, good, bad, limit and f"jvm:maxRejected {limit}"), LOADER))
    assert (loaded(), len(project.rejects())) == (77, bad)


def test_a_wired_writer_lifts_the_default_limit_but_not_a_stated_one(project, loaded):
    rest = (
        '<r> a jvm:CSVFileLoader ; jvm:file "bad.csv" .' + channel("e", "r", writer="rejected") + chain("<e>", LOADER)
    )
    project.run(f"<e> a {extractor(project, 1, 20)} ." + rest)
    assert loaded() == 1
    assert "allows 5" in project.failure(f"<e> a {extractor(project, 2, 20, 'jvm:maxRejected 5')} ." + rest)


def test_the_command_line_sets_the_limit_of_every_processor(project, loaded):
    project.pipeline(chain(extractor(project, 8, 2, 'jvm:maxRejected "100%"'), LOADER))
    codes = [project.cli("pipeline.ttl", "--max-rejected", limit).returncode for limit in ("10%", "some", "2")]
    assert (codes, loaded()) == ([1, 2, 0], 8)


def test_the_limit_of_a_composite_holds_for_its_steps(project):
    project.write("in.csv", "n\n1\nx\n")
    interpreter = f"[ a jvm:TableInterpreter ; jvm:columns {columns(n='integer')} ]"
    composite = f"ex:Typed a jvm:Processor ; jvm:chain ( [ a jvm:CSVFileInterpreter ] {interpreter} ) ."
    steps = 'jvm:LocalFileExtractor ; jvm:filePath "in.csv"', "ex:Typed ; jvm:maxRejected 0", LOADER
    assert "allows 0" in project.failure(composite + chain(*steps))


def test_replicas_count_together(project):
    steps = "jvm:Range ; jvm:start -4 ; jvm:end 4", "ledger:Picky ; jvm:replicas 2 ; jvm:maxRejected 3", book()
    assert "it rejected 4 of 8 rows" in project.failure(LEDGERS + chain(*steps))


def test_messages_that_are_all_rejected_empty_nothing(project):
    project.write("book", "1\n")
    steps = "jvm:Range ; jvm:start -2 ; jvm:end 0", "ledger:Picky", book(more="ledger:replaces true")
    assert "every row was rejected" in project.failure(LEDGERS + chain(*steps))
    assert numbers(project / "book") == [1]


def test_rows_that_a_target_rejects_at_the_commit_count_too(project):
    steps = 'jvm:Command ; jvm:command ( "printf" "1\\\\nmisfit\\\\n" )', book(more="jvm:maxRejected 0")
    assert "it rejected 1 of 2 rows" in project.failure(LEDGERS + chain(*steps))
    assert numbers(project / "book") == []


@pytest.mark.parametrize("limit", ['"many"', "-1", '"101%"', "0.5", '"5%%"'])
def test_a_limit_that_is_none_is_refused(project, limit):
    (fault,) = project.faults(chain(f"jvm:Range ; jvm:end 1 ; jvm:maxRejected {limit}", "jvm:Reporter"))
    assert "jvm:maxRejected" in fault.message
