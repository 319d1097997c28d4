"""A sender hears of each of its rows that is rejected anywhere, and of nobody else's."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from lake.lakes import READINGS, ingest
from probes import apply, script
from project import chain, channel
from streams.senders import CRASH, ISO, MISFIT, REFUSED, SHELF, UNTRACED, commits, reading, shelf, shelved, told

INVERSE = 'jvm:TableFilter ; jvm:expression "1 / value != 0"'


@pytest.mark.parametrize("placement", ["", 'jvm:host "other"'])
def test_each_row_is_told_with_its_line_whoever_rejects_it(project, placement):
    source = ingest(project, READINGS, f"{INVERSE} ; {placement}", shelf(more=placement))
    answer = source.post("time,sensor,value\n" + "".join(f"{ISO},a,{v}\n" for v in (MISFIT, 1, 0, "many")), "text/csv")
    assert (told(answer), answer.json["rejected"]) == ((200, 1, [2, 4, 5]), 3)
    assert answer.json["rejections"][0] == {"line": 2, "column": "value", "value": "-1", "reason": "does not fit"}
    assert (shelved(project), len(project.rejects())) == ([1], 3)
    answer = source.post([reading("x")] * 150)
    assert (answer.status, answer.json["rejected"], len(answer.json["rejections"])) == (422, 150, 100)


def test_a_row_that_two_branches_reject_counts_once(project):
    source = ingest(project, READINGS, SHELF, rest=chain("<in>", shelf("other")))
    answer = source.post([reading(MISFIT), reading(1)])
    assert (told(answer), answer.json["rejected"]) == ((200, 1, [1]), 1)


def test_past_a_processor_that_loses_lines_a_row_is_told_without_one(project):
    source = ingest(project, READINGS, apply(lambda batch: batch[1:]), SHELF)
    assert told(source.post([reading(1), reading(2), reading(MISFIT)])) == (200, 2, [None])


def test_what_becomes_of_rejected_rows_is_not_the_senders_concern(project):
    async def reject_all(self):
        async for batch in self.get_reader():
            await self.reject(batch, "is not wanted")

    rest = f"<dead> a {script(reject_all)} . {channel('in', 'dead', writer='rejected')}"
    assert told(ingest(project, READINGS, SHELF, rest=rest).post([reading("x"), reading(1)])) == (200, 1, [1])


def test_a_refusal_gets_422_and_a_crash_503_without_its_details(project):
    source = ingest(project, READINGS, SHELF)
    refused, crashed = (source.post([reading(1), reading(value)]) for value in (REFUSED, CRASH))
    assert (told(refused), "it takes no such value" in refused.json["error"]) == ((422, 0, []), True)
    assert (crashed.status, crashed.json["maybe_stored"], b"a detail" in crashed.body) == (503, False, False)
    assert (source.get("/health").status, source.post(reading(2)).status, shelved(project)) == (200, 200, [2])


def test_past_a_limit_the_sender_still_hears_which_rows_were_rejected(project):
    source = ingest(project, READINGS, f"{INVERSE} ; jvm:maxRejected 0", SHELF)
    assert (told(source.post([reading(1), reading(0)])), shelved(project)) == ((422, 0, [2]), [])


def test_one_senders_numbers_do_not_settle_how_anothers_are_read(project):
    source = ingest(project, "", 'jvm:TableFilter ; jvm:expression "asDecimal value > 0"', SHELF)
    with ThreadPoolExecutor(10) as pool:
        statuses = list(pool.map(lambda value: source.post({"value": value}).status, ["2,5", "1,200"] * 40))
    assert statuses == [200, 422] * 40


@pytest.mark.parametrize("odd", [[], [UNTRACED, REFUSED, CRASH]], ids=["traced", "tried apart"])
def test_among_many_senders_each_gets_the_answer_that_it_would_get_alone(project, odd):
    draw, numbers = random.Random(1), iter(range(1, 10_000))
    bad = [0, "x", MISFIT, *odd]
    requests = [[draw.choice(bad) if draw.random() < 0.2 else next(numbers) for _ in range(3)] for _ in range(150)]
    source = ingest(project, READINGS, INVERSE, SHELF)
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda sent: source.post(list(map(reading, sent))), requests))
    stored, rejected = [], 0
    for sent, answer in zip(requests, answers, strict=True):
        if REFUSED in sent or CRASH in sent:
            assert answer.status == (422 if REFUSED in sent else 503)
            rejected += sent.count(0) + sent.count("x")
            continue
        good = [value for value in sent if value not in bad]
        lines = [line for line, value in enumerate(sent, 1) if value in bad and value != UNTRACED]
        assert told(answer) == (200 if good else 422, len(good), lines + [None] * sent.count(UNTRACED))
        stored += good
        rejected += len(sent) - len(good)
    assert (sorted(shelved(project)), len(project.rejects())) == (stored, rejected)
    assert any(len(commit["rows"]) > 3 for commit in commits(project))
