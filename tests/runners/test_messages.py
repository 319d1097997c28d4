"""RDF-Connect's messages meet our files, text, quads and tables."""

import json
from decimal import Decimal

import pyoxigraph as ox
import pytest

from jvrunner import RunFailed
from probes import emit, script
from project import chain, channel
from rdf.feeds import events, publish, served
from runners.acts import act, numbers, results, runners

ECHO = act("js", "echo")
QUADS = '<urn:a> <urn:b> "c\\n" <urn:g> .\n<urn:a> <urn:b> <urn:c> .\n'
LATE_GRAPH = "<urn:a> <urn:b> <urn:c> .\n" * 3000 + QUADS


async def count_rows(self):
    await self.get_writer().send(sum([batch.num_rows async for batch in self.get_reader()]))


async def pass_on(self):
    async for message in self.get_reader():
        await self.get_writer().send(message)


def test_ours_become_theirs(project):
    project.write("a.csv", table := "n,word\n1,é\n2,\n")
    project.write("empty.txt", "")
    project.write("large.txt", "x" * 5_000_000)
    project.write("a.nq", QUADS)

    def file(name):
        return f'jvm:LocalFileExtractor ; jvm:filePath "{name}"'

    found = results(
        project,
        values=[emit(["a\nb", 1, None, {"price": Decimal("1.50")}, b"raw"]), ECHO],
        rows=['jvm:TableExtractor ; jvm:source "a.csv"', ECHO],
        file=[file("a.csv"), ECHO],
        empty=[file("empty.txt"), ECHO],
        large=[file("large.txt"), act("js", "measure")],
        text=[file("a.csv"), "jvm:TextFileInterpreter", ECHO],
        quads=[file("a.nq"), "jvm:RdfInterpreter", ECHO],
        documents=[act("js", "say", text=[QUADS, LATE_GRAPH]), "jvm:RdfInterpreter", ECHO],
    )
    assert [json.loads(row) for row in found.pop("rows")] == [{"n": "1", "word": "é"}, {"n": "2", "word": ""}]
    assert found == {
        "values": ["a\nb", "1", "null", '{"price": 1.50}', "raw"],
        "file": [table],
        "empty": [""],
        "large": ["5000000"],
        "text": [table],
        "quads": [QUADS],
        "documents": [QUADS, LATE_GRAPH],
    }


def test_theirs_become_what_each_reader_takes(project):
    lines, rows = act("js", "say", text=["n,word", "1,a\n", "2,b"]), [{"n": 1, "word": "a"}, {"n": 2, "word": "b"}]
    types = '[ jvm:name "n" ; jvm:type jvm:integer ] [ jvm:name "word" ; jvm:type jvm:text ]'
    table = f"jvm:TableInterpreter ; jvm:columns ( {types} )"
    blank = "_:b <urn:p> <urn:o> ."
    fanned = f"""<both> a {act("js", "say", text=[blank, blank])} .
        <text> a probe:Collect . <rdf> a jvm:RdfInterpreter .
        <saved> a jvm:RdfLoader ; jvm:file "out.nt" . {channel("both", "text")} {channel("both", "rdf")}
        {channel("rdf", "saved")}"""
    found = results(
        project,
        fanned,
        text=[lines, "jvm:CSVInterpreter", table],
        lines=[lines, "jvm:CSVFileInterpreter", table],
        json=[act("js", "say", text=[json.dumps(row) for row in rows]), "jvm:JsonInterpreter"],
        records=[act("js", "say", text=[json.dumps(row) for row in rows]), "jvm:RecordInterpreter"],
        streamed=[act("js", "stream", text="<urn:a> <urn:b> 1 .", count=2), "jvm:RdfInterpreter", script(count_rows)],
    )
    assert found.pop("streamed") == [2 + 2 * 2**16]
    assert found == dict.fromkeys(["text", "lines", "json", "records"], rows)
    assert project.collected() == [blank, blank]
    assert len({quad.subject for quad in ox.parse(path=project / "out.nt")}) == 2


def test_merged_files_texts_and_documents_each_stay_one_message(project):
    sizes, turtle = [], f"<merged> a {act('js', 'measure')} ." + chain("<merged>", "probe:Collect")
    for number, steps in enumerate([[], ["jvm:TextFileInterpreter"], ["jvm:RdfInterpreter"]] * 2):
        project.write(f"{number}.nt", text := f'<urn:a> <urn:b> "{"x" * 1000}" .\n' * (4500 + number))
        sizes.append(str(len(text)))
        turtle += chain(f'jvm:LocalFileExtractor ; jvm:filePath "{number}.nt"', *steps, "<merged>")
    project.run(runners() + turtle)
    assert sorted(project.collected()) == sizes


def test_replicas_share_merged_messages(project):
    turtle = f"""<a> a {emit(numbers(300))} . <b> a {emit(numbers(300))} . <d> a probe:Collect .
        <c> a {act("js", "bracket", "jvm:replicas 2")} . {channel("a", "c")} {channel("b", "c")} {channel("c", "d")}"""
    summary = project.run(runners() + turtle)
    assert sorted(project.collected()) == sorted(f"[{n}]" for n in numbers(300) * 2)
    shares = [tally.sent for name, tally in summary.processors.items() if name.startswith("c")]
    assert len(shares) == 2 and all(shares) and sum(shares) == 600


def test_replicas_refuse_a_document_that_they_would_each_get_a_part_of(project):
    project.write("in.nt", f'<urn:a> <urn:b> "{"x" * 1000}" .\n' * 4500)
    steps = ['jvm:LocalFileExtractor ; jvm:filePath "in.nt"', "jvm:RdfInterpreter"]
    with pytest.raises(RunFailed, match=r"it takes in\.nt as one message, which its copies cannot share"):
        project.run(runners() + chain(*steps, act("js", "measure", "jvm:replicas 2"), "probe:Collect"))


def test_replicas_share_the_members_of_an_event_stream(project):
    publish(project, events(*range(7)), "jvm:pageSize 2")
    with served(project / "feed") as url:
        steps = [f'jvm:LdesExtractor ; jvm:url "{url}/"', act("js", "measure", "jvm:replicas 2"), "probe:Collect"]
        project.run(runners() + chain(*steps))
    assert len(project.collected()) == 7


def test_ldes_client_reads_our_feed_into_our_interpreter(project):
    publish(project, events(*range(7)), "jvm:pageSize 2")
    with served(project / "feed") as url:
        steps = [f'rdfc:LdesClient ; rdfc:url "{url}/"', "jvm:RdfInterpreter", 'jvm:RdfLoader ; jvm:file "feed.nq"']
        project.run(runners() + "<> owl:imports <node_modules/ldes-client/processor.ttl> ." + chain(*steps))
    subjects = {quad.subject.value for quad in ox.parse(path=project / "feed.nq")}
    assert {f"https://example.org/m{n}" for n in range(7)} <= subjects


def test_a_preview_ends_their_source(project):
    steps = [act("js", "count", count=10**9), act("js", "bracket"), script(pass_on), "probe:Collect"]
    project.pipeline(runners() + chain(*steps))
    shown = project.cli("pipeline.ttl", "--preview", "2")
    assert shown.returncode == 0, shown.stderr
    assert '"[0]"\n  "[1]"\n' in shown.stdout
    assert not (project / "out.jsonl").exists()
