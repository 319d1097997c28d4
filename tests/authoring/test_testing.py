"""Users' own tests, in Turtle and in Python."""

import pytest

from jvrunner import testing
from packages import PAINT, copy_paints
from project import chain, columns

PIPELINE = f"""<read> a jvm:TableExtractor ; jvm:source "gone.csv" ; jvm:columns {columns(n="integer", day="date")} .
    <big> a jvm:TableFilter ; jvm:expression [ jvm:parameter "KEEP" ; jvm:default "n > 1" ] .
    <store> a jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t" .""" + chain("<read>", "<big>", "<store>")
CSV = r'jvm:given [ jvm:at "read" ; jvm:content "n;day\n1;\nx;\n2;31.01.2024" ]'
FILTER = 'jvm:subject [ a jvm:TableFilter ; jvm:expression "n > 1" ]'


def outcome(project, test):
    project.pipeline(PIPELINE)
    project.pipeline(f"<it> a jvm:Test ; {test} .", "tests/test.ttl")
    done = project.cli("test", "tests")
    assert sorted(path.name for path in project.folder.iterdir()) == ["pipeline.ttl", "tests"]
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    "test",
    [
        f"""jvm:pipeline <../pipeline.ttl> ; {CSV} ; jvm:expectRejected 1 ;
            jvm:expect [ jvm:at "store" ; jvm:json '[{{"day": "2024-01-31", "n": 2}}]' ]""",
        """jvm:pipeline "../pipeline.ttl" ; jvm:environment [ jvm:name "KEEP" ; jvm:value "n < 2" ] ;
            jvm:given [ jvm:json '[{"n": 1}, {"n": 2}]' ] ; jvm:expect [ jvm:json '[{"n": 1}]' ]""",
        'jvm:pipeline <../pipeline.ttl> ; jvm:expectFailure "no file"',
        f"""{FILTER} ; jvm:given [ jvm:json '[{{"n": 1}}]' ] ; jvm:expect ()""",
        "jvm:subject [ a jvm:Range ; jvm:end 2 ] ; jvm:expect ( 0 1 )",
        """jvm:subject [ a jvm:CSVFileInterpreter ] ; jvm:given [ jvm:content "a;b" ] ;
            jvm:expect [ jvm:json '[{"A": "a", "B": "b"}]' ]""",
        """jvm:subject [ a jvm:SqlQuery ; jvm:query "SELECT n + m AS sum FROM a, b" ] ;
            jvm:given [ jvm:at "a" ; jvm:json '{"n": 1}' ] , [ jvm:at "b" ; jvm:json '{"m": 2}' ] ;
            jvm:expect [ jvm:json '{"sum": 3}' ]""",
    ],
    ids=lambda test: test[:40],
)
def test_tests_that_pass(project, test):
    assert outcome(project, test) == (0, "ok   tests/test.ttl:1: <it>\n1 passed, 0 failed\n")


@pytest.mark.parametrize(
    ("test", "code", "words"),
    [
        ("jvm:subject [ a jvm:Range ; jvm:end 3 ] ; jvm:expect ( 0 5 2 )", 1, "     0\n    -5\n    +1\n     2\n"),
        (f"jvm:pipeline <../pipeline.ttl> ; {CSV}", 1, "expected 0 rejected rows, but got 1"),
        ('jvm:subject [ a jvm:Range ; jvm:end 3 ] ; jvm:expectFailure "x"', 1, "but it ran to its end"),
        ('jvm:pipeline <../pipeline.ttl> ; jvm:given [ jvm:at "reed" ; jvm:content "" ]', 1, 'did you mean "read"?'),
        (f"{FILTER} ; jvm:expcet ( 1 )", 2, "did you mean jvm:expect?"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_tests_that_fail_say_how(project, test, code, words):
    found, said = outcome(project, test)
    assert found == code and words in said


def test_the_same_from_python(project):
    ran = testing.run_pipeline(project.pipeline(PIPELINE), {"read": "n,day\n2,\nx,\n"})
    assert (ran.outputs, [row["value"] for row in ran.rejected]) == ({"store": [{"n": 2, "day": None}]}, ["x"])
    assert testing.run_processor('[ a jvm:TableFilter ; jvm:expression "n > 1" ]', [{"n": 1}, {"n": 2}]).output == [
        {"n": 2}
    ]
    with pytest.raises(AssertionError, match=r"\+0"):
        testing.check(
            project.pipeline("[] a jvm:Test ; jvm:subject [ a jvm:Range ; jvm:end 1 ] ; jvm:expect () .", "t.ttl")
        )


def test_output_is_expected_at_a_writer_of_any_name(project):
    copy_paints(project / "paints")
    test = """<> owl:imports <paints/paints.ttl> .
        <it> a jvm:Test ; jvm:subject [ a paint:Route ] ; jvm:given ( 0 1 2 ) ;
        jvm:expect [ jvm:at "0" ; jvm:json "[0, 2]" ] , [ jvm:at "1" ; jvm:json "[%d]" ] ."""
    testing.check(project.pipeline(PAINT + test % 1))
    with pytest.raises(AssertionError, match='at "1"'):
        testing.check(project.pipeline(PAINT + test % 3))
