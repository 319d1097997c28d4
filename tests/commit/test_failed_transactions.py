"""In an endless run a failure costs its transaction, and the source learns which kind it was."""

import pytest

from ledgers import book, lines, numbers, stream
from project import chain, channel

PLACEMENTS = pytest.mark.parametrize("placement", ["", 'jvm:host "other"', "jvm:replicas 2"])


@PLACEMENTS
def test_a_processor_that_fails_costs_only_its_transaction(project, placement):
    source = stream([1], [2, "refuse", 3], [4], [5, "crash"], ["crash"], [], [6])
    summary = project.run(source + chain("<source>", f"ledger:Picky ; {placement}", book()))
    answers = ["stored", "failed bad_input", "stored", "failed", "failed", "stored", "stored"]
    assert (lines(project / "source.answers"), numbers(project / "book")) == (answers, [1, 4, 6])
    assert summary.processors["source"].failed_inputs == 3
    assert summary.processors["source"].last_failure.endswith("failed: KeyError: 'crash'")
    assert summary.written[0].count == 3


def test_a_failure_discards_more_than_a_channel_holds(project):
    source = stream(["refuse", *range(100_000)], [1])
    project.run(source + chain("<source>", "ledger:Picky", book()))
    assert numbers(project / "book") == [1]


def test_a_failure_in_one_branch_leaves_nothing_in_the_other(project):
    project.run(
        stream([1, "refuse"], [2]) + chain("<source>", book("a")) + chain("<source>", "ledger:Picky", book("b"))
    )
    assert numbers(project / "a") == numbers(project / "b") == [2]


def test_a_failure_while_flushing_belongs_to_that_transaction(project):
    project.run(stream([1, 2], [3, "word"], [4, 5]) + chain("<source>", "ledger:Summing", book()))
    assert lines(project / "source.answers") == ["stored", "failed", "stored"]
    assert numbers(project / "book") == [3, 9]


def test_a_processor_hears_of_an_abort_and_lets_the_repeat_through(project):
    project.run(stream([1], [2, "book away"], [1, 2]) + chain("<source>", "ledger:Distinct", book()))
    assert numbers(project / "book") == [1, 2]


def test_a_fatal_error_ends_the_run(project):
    message = project.failure(stream([1], ["give up"], [2]) + chain("<source>", "ledger:Picky", book()))
    assert (message, numbers(project / "book")) == ("Picky failed: it has given up", [1])


def test_a_target_that_cannot_start_ends_the_run_before_any_acknowledgement(project):
    (project / "book").mkdir()
    assert project.failure(stream([1]) + chain("<source>", book())) == "Loader could not write book: it is a folder"
    assert lines(project / "source.answers") == []


@pytest.mark.parametrize("placement", ["", 'jvm:host "other"'])
def test_a_target_that_is_away_or_frozen_is_tried_again(project, placement):
    project.run(stream([1, "book away"], [2], [3, "freeze"], [4]) + chain("<source>", book(more=placement)))
    assert lines(project / "source.answers") == ["failed unavailable", "stored"] * 2
    assert numbers(project / "book") == [2, 4]


@pytest.mark.parametrize("placement", ["", 'jvm:host "other"'])
def test_the_source_hears_of_rows_that_a_processor_or_a_target_rejects(project, placement):
    steps = f"ledger:Picky ; {placement}", book(more=placement)
    project.run(stream([1, -1, "misfit"], [2], [-1] * 20) + chain("<source>", *steps))
    assert lines(project / "source.answers") == ["stored but 2", "stored", "stored but 20"]
    assert (numbers(project / "book"), len(project.rejects())) == ([1, 2], 22)


def test_a_polled_answer_that_is_refused_is_skipped(project):
    source = stream([1], ["refuse"], [-1], [2, *[-1] * 10], [3, -1], kind="Poll")
    summary = project.run(source + chain("<source>", "ledger:Picky", book()))
    assert lines(project / "source.answers") == ["stored", "skipped", "skipped", "skipped", "stored"]
    assert (numbers(project / "book"), summary.processors["source"].failed_inputs) == ([1, 3], 3)


def test_a_commit_that_may_have_happened_is_reported_as_unknown(project):
    summary = project.run(stream(["hang up"], ["book rolls back"], [1]) + chain("<source>", book()))
    assert lines(project / "source.answers") == ["failed unavailable maybe_stored", "failed", "stored"]
    assert summary.unknown == ["book"]


def test_the_source_learns_that_another_target_has_committed(project):
    summary = project.run(stream(["b rolls back"]) + chain("<source>", book("a")) + chain("<source>", book("b")))
    assert lines(project / "source.answers") == ["failed maybe_stored"]
    assert ([each.target for each in summary.written], summary.unknown) == (["a"], [])


def test_a_failed_run_never_says_that_nothing_was_committed_where_that_is_unknown(project):
    project.write("in.txt", "hang up\n")
    project.pipeline(
        stream(name="idle", more="jvm:idle true") + chain('jvm:Command ; jvm:command ( "cat" "in.txt" )', book())
    )
    said = project.cli("pipeline.ttl").stderr
    assert "it is unknown whether a commit to book happened" in said and "nothing was committed" not in said


def test_a_source_that_waits_in_its_transaction_holds_up_no_unconnected_one(project):
    slow = stream([1], name="slow", more='ledger:holdsUntil "quick.answers"')
    project.run(slow + stream([2], name="quick") + chain("<slow>", book("a")) + chain("<quick>", book("b")))
    assert (numbers(project / "a"), numbers(project / "b")) == ([1], [2])


def test_a_failure_of_one_source_costs_nothing_of_another_that_it_meets(project):
    sources = stream(*[["refuse"], [0]] * 10, name="bad") + stream(*[[n] for n in range(1, 21)], name="good")
    project.run(sources + "<p> a ledger:Picky ." + chain("<bad>", "<p>", book()) + chain("<good>", "<p>"))
    assert sorted(numbers(project / "book")) == [0] * 10 + list(range(1, 21))


def test_finite_rows_that_are_merged_into_a_stream_outlive_its_failures(project):
    turtle = stream(["refuse"], [7]) + "<p> a ledger:Picky ." + chain("<source>", "<p>", book())
    project.run(turtle + chain("jvm:Range ; jvm:start 100 ; jvm:end 50100", "<p>"))
    assert numbers(project / "book") == [*range(100, 50100), 7]


def test_a_processor_with_a_lookup_table_keeps_it_through_failures_elsewhere(project):
    turtle = stream([1], [-9], [2]) + "<r> a jvm:Range ; jvm:end 5 . <o> a ledger:Offset ."
    turtle += channel("r", "o", reader="offset") + chain("<source>", "<o>", book("a"))
    project.run(turtle + chain("<source>", "ledger:Picky ; jvm:maxRejected 0", book("b")))
    assert (numbers(project / "a"), lines(project / "source.answers")[1]) == ([11, 12], "failed bad_input")


def test_a_preview_shows_a_failure_rather_than_going_on(project):
    project.pipeline(stream(["refuse"], [1]) + chain("<source>", "ledger:Picky", book()))
    done = project.cli("pipeline.ttl", "--preview", 3)
    assert (done.returncode, "it is refused" in done.stderr) == (1, True)


def test_a_processor_with_a_lookup_table_gets_it_again_after_its_own_failure(project):
    turtle = stream([1], ["word"], [2], ["word"], [3]) + "<r> a jvm:Range ; jvm:end 50000 . <o> a ledger:Offset ."
    project.run(turtle + channel("r", "o", reader="offset") + chain("<source>", "<o>", book()))
    assert numbers(project / "book") == [sum(range(50000)) + n for n in (1, 2, 3)]


def test_finite_rows_that_a_processor_sends_before_a_stream_are_stored_once(project):
    turtle = stream(["book away"], [7], ["crash"], [8]) + "<r> a jvm:Range ; jvm:end 5 . <p> a ledger:Prefixing ."
    message = project.failure(turtle + channel("r", "p", reader="first") + chain("<source>", "<p>", book()))
    assert ("KeyError" in message, numbers(project / "book")) == (True, [0, 1, 2, 3, 4, 7])
