"""Where each processor runs."""

import json
import random

import pytest

from probes import apply
from project import chain, channel

MAP = apply(lambda x: x)
SQLITE = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table'


def plan_of(project, turtle, *options):
    project.pipeline(turtle)
    return json.loads(project.cli("plan", "pipeline.ttl", "--json", *options).stdout)


def test_placement_chooses_the_transport(project):
    turtle = f'<a> a jvm:Range ; jvm:end 1 . <b> a {MAP} ; jvm:host "x" . <c> a jvm:Reporter ; jvm:host "x" .'
    assert plan_of(project, turtle + chain("<a>", "<b>", "<c>")) == {
        "hosts": {"main": ["a"], "x": ["b", "c"]},
        "channels": [
            {"input": "a", "output": "b", "transport": "http"},
            {"input": "b", "output": "c", "transport": "memory"},
        ],
    }
    assert "its jvm:host" in project.cli("plan", "pipeline.ttl").stdout


def test_workers_keep_together_what_must_or_should_be(project):
    def branch(n):
        steps = f"""<file{n}> a jvm:LocalFileExtractor ; jvm:filePath "x" . <text{n}> a jvm:TextFileInterpreter .
            <csv{n}> a jvm:CSVInterpreter . <table{n}> a jvm:TableInterpreter . <load{n}> a {SQLITE} "t{n}" ."""
        return steps + chain(*(f"<{name}{n}>" for name in ("file", "text", "csv", "table", "load")))

    hosts = plan_of(project, branch(1) + branch(2), "--workers", "3")["hosts"]
    assert sorted(map(sorted, hosts.values())) == [
        ["csv1", "file1", "table1", "text1"],
        ["csv2", "file2", "table2", "text2"],
        ["load1", "load2"],
    ]


@pytest.mark.parametrize(
    ("turtle", "words"),
    [
        (chain("jvm:Range ; jvm:end 1 ; jvm:replicas 2", "jvm:Reporter"), "it is a source"),
        (chain("jvm:Range ; jvm:end 1", f'{SQLITE} "t" ; jvm:replicas 2'), "all of its input"),
        (
            chain("jvm:Range ; jvm:end 1", "jvm:CSVInterpreter ; jvm:replicas 2", "jvm:Reporter"),
            "cannot be split among",
        ),
        (
            '<a> a jvm:Range ; jvm:end 1 ; jvm:host "x" . <b> a jvm:Reporter ; jvm:host "y" .'
            + channel("a", "b", "jvm:MemoryChannel"),
            'on the hosts "x" and "y"',
        ),
        ("".join(chain("jvm:Range ; jvm:end 1", f'{SQLITE} "{n}" ; jvm:host "{n}"') for n in "xy"), "one database"),
    ],
)
def test_impossible_placements_are_refused(project, turtle, words):
    (fault,) = project.faults(turtle)
    assert fault.kind == "placement" and words in fault.message


@pytest.mark.parametrize("seed", range(6))
def test_the_output_of_a_random_graph_is_the_same_under_a_random_placement(project, seed):
    chance = random.Random(seed)
    sent = {f"s{n}": list(range(n * 1000, n * 1000 + chance.randrange(2000))) for n in range(2)}
    turtle = "".join(
        f"<{name}> a jvm:Range ; jvm:start {n * 1000} ; jvm:end {n * 1000 + len(sent[name])} ."
        for n, name in enumerate(sent)
    )
    unread = set(sent)
    for n in range(2, 6):
        feeders = chance.sample(sorted(sent), chance.randint(1, 2))
        place = chance.choice(["", "", 'jvm:host "x"', 'jvm:host "y"', "jvm:replicas 2"])
        turtle += f"<m{n}> a {apply(lambda x, n=n: x * n + 1, place)} ."
        turtle += "".join(channel(each, f"m{n}", chance.choice(["jvm:Channel", "jvm:HttpChannel"])) for each in feeders)
        sent[f"m{n}"] = [x * n + 1 for each in feeders for x in sent[each]]
        unread = (unread - set(feeders)) | {f"m{n}"}
    project.run(
        turtle + "<end> a probe:Collect ." + "".join(channel(each, "end") for each in unread),
        workers=chance.randint(1, 2),
    )
    assert sorted(project.collected()) == sorted(x for each in unread for x in sent[each])
