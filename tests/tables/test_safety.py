"""Ways in which a run could end well and yet lose or alter data."""

import gzip

import pytest

from project import chain, columns, probe
from servers import web_server

READ = 'jvm:TableExtractor ; jvm:source "in"'
NUMBERS = f"{READ} ; jvm:columns {columns(n='integer')}"


@pytest.mark.parametrize(
    "other", ['jvm:CSVFileLoader ; jvm:file "./out"', 'jvm:SQLiteLoader ; jvm:file "out" ; jvm:table "t"']
)
def test_two_writers_of_one_file_are_refused(project, other):
    (fault,) = project.faults(chain(READ, 'jvm:CSVFileLoader ; jvm:file "out"') + chain(READ, other))
    assert "both write out" in fault.message


@pytest.mark.parametrize(
    ("glob", "file", "refused"),
    [("*.csv", "all.csv", True), ("**/*.csv", "all.csv", True), ("*.csv", "out/all.csv", False)],
)
def test_a_glob_may_not_take_in_the_output(project, glob, file, refused):
    assert (
        bool(project.faults(chain(READ.replace('"in"', f'"{glob}"'), f'jvm:CSVFileLoader ; jvm:file "{file}"')))
        == refused
    )


def test_a_plugin_that_loads_cannot_have_replicas(project):
    loader = probe("Script", "self.enlist(jvrunner.StagedFile, Path('out'))", "jvm:replicas 2")
    assert "overwrite each other" in project.failure(chain("jvm:Range ; jvm:end 3", loader))


@pytest.mark.parametrize("replicas", [1, 2])
def test_rejecting_every_row_fails_under_any_placement_and_rejecting_some_does_not(project, replicas):
    step = f'jvm:TableFilter ; jvm:expression "1 / n > 0" ; jvm:replicas {replicas} ; jvm:partitionBy "n"'
    project.write("in", "n\n0\n0\n")
    assert "every row was rejected (2 rows)" in project.failure(chain(NUMBERS, step, "probe:Collect"))
    project.write("in", "n\n0\n4\n")
    assert project.table(NUMBERS, step) == [{"n": 4}]


def test_what_a_plugin_holds_back_is_flushed_at_the_end(project):
    code = """
        held = []
        async def flush():
            await self.get_writer().send(held)
        self.flush = flush
        async for message in self.get_reader():
            held.append(message)"""
    assert project.table("jvm:Range ; jvm:end 3", probe("Script", code)) == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"n\n" + b"1\n" * 999)[:-12]), "cut off"),
        ((206, {}, b"n\n1\n"), "only a part"),
    ],
)
def test_part_of_a_download_is_not_the_file(project, answer, words):
    with web_server(lambda *_: answer) as (url, _):
        assert words in project.failure(chain(f'jvm:HttpExtractor ; jvm:url "{url}"', "probe:Collect"))


def test_a_secret_url_is_sent_as_written_and_shown_nowhere(project):
    path = "/s/hunter2/a.csv?sig=a%2Fb%3D%7E"
    source = (
        f'jvm:TableExtractor ; jvm:source [ jvm:parameter "U" ; jvm:secret true ] ; jvm:columns {columns(n="integer")}'
    )
    with web_server(lambda *_: f"n\n1\n{path}\n".encode()) as (url, requests):
        project.pipeline(chain(source, "probe:Collect"))
        done = project.cli("pipeline.ttl", "-e", f"U={url}{path}")
    assert (done.returncode, requests[0].path, len(project.rejects())) == (0, path, 1)
    assert "hunter2" not in done.stderr + str(project.rejects())


@pytest.mark.parametrize(
    ("content", "properties", "values"),
    [
        ('{"n": 9007199254740993}\n{"n": 1.0}\n', "", [9007199254740993, 1]),
        ('{"n": -999}\n{"n": 1}\n', 'jvm:nullValue "-999"', [None, 1]),
        ('n\n1\n""\n\n3\n', "", [1, None, 3]),
        ("n, tags\n1, a;b\n2, c;d\n", "", [1, 2]),
    ],
)
def test_values_arrive_whole(project, content, properties, values):
    project.write("in", content)
    assert [row["n"] for row in project.table(f"{NUMBERS} ; {properties}")] == values


def test_an_error_in_json_is_not_an_empty_table(project):
    project.write("in", '{"message": "quota exceeded", "errors": []}')
    assert 'no column "n"' in project.failure(chain(NUMBERS, "probe:Collect"))


def test_dicts_become_a_table(project):
    source = probe("Emit", "[{'n': 1}, {'n': 2.5, 'm': 'x'}, 7]")
    assert project.table(source, "jvm:RecordInterpreter") == [{"n": 1, "m": None}, {"n": 2.5, "m": "x"}]
    assert project.table(source, f"jvm:RecordInterpreter ; jvm:columns {columns(n='integer')}") == [{"n": 1}]


def loading(data, properties=""):
    return chain(
        probe("Emit", f"[pa.record_batch({data!r})]"),
        f'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t" ; {properties}',
    )


def test_replacing_keeps_the_constraints_of_an_sqlite_table(project):
    project.sql("CREATE TABLE t (id integer PRIMARY KEY, n varchar(9) NOT NULL, old)")
    project.run(loading({"id": [1], "n": ["a"], "new": [2]}))
    assert "UNIQUE" in project.failure(loading({"id": [1, 1], "n": ["a", "b"]}))
    assert "PRIMARY KEY" in project.failure(loading({"n": ["a"]}))
    assert project.sql("SELECT * FROM t") == [(1, "a", 2)]


def test_a_type_that_sqlite_does_not_know_would_make_numbers_of_text(project):
    project.sql("CREATE TABLE t (a DATE)")
    project.run(loading({"a": ["2024-01-31"]}, 'jvm:mode "append"'))
    assert "would alter" in project.failure(loading({"a": ["007"]}, 'jvm:mode "append"'))


def test_each_plugin_gets_the_modules_beside_it(project):
    code = "import jvrunner, words\nclass P(jvrunner.Processor):\n async def run(self): await self.get_writer().send(words.WORD)"
    turtle = "<end> a probe:Collect ."
    for name in "ab":
        project.write(f"{name}/words.py", f"WORD = {name!r}")
        project.write(f"{name}/plugin.py", code)
        turtle += f'ex:{name} a jvm:Processor ; jvm:implementation "{name}/plugin.py:P" ; jvm:writes [] .' + chain(
            f"ex:{name}", "<end>"
        )
    project.run(turtle)
    assert sorted(project.collected()) == ["a", "b"]
