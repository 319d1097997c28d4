"""A user's own processor: its class, its declaration and where they are found."""

import os
import subprocess
import sys

import pytest

import jvrunner
from probes import script
from project import ROOT, chain

DECLARATION = """ex:Scale a jvm:Processor ; jvm:implementation "scale.py:Scale" ;
    jvm:reads [ jvm:name "input" ] ; jvm:writes [ jvm:name "output" ] .
    [] a sh:NodeShape ; sh:targetClass ex:Scale ;
        sh:property [ sh:path ex:factor ; sh:name "factor" ; sh:datatype xsd:integer ;
            sh:maxCount 1 ; sh:defaultValue 2 ] ."""
CODE = (ROOT / "tests/plugins/scale.py").read_text()


def scaled(project, code=CODE, properties=""):
    project.write("scale.py", code)
    project.pipeline(DECLARATION, "scale.ttl")
    return project.table("jvm:Range ; jvm:end 3", f"ex:Scale{properties}", more="<> owl:imports <scale.ttl> .")


def test_a_plugin_beside_the_pipeline(project):
    assert scaled(project) == [0, 2, 4]
    assert scaled(project, properties=" ; ex:factor 5") == [0, 5, 10]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("factor: int", "factr: int = 1", 'does not take the declared "factor"; did you mean "factr"'),
        ("factor: int", "factor: int\n    offset: int", 'needs "offset", which the declaration lacks'),
        ("factor: int", "factor: str", 'takes "factor" as str, but the declaration gives it a'),
        ("class Scale", "class Scales", "has no class Scale; did you mean Scales"),
        ("(jvrunner.Processor)", "", "does not extend jvrunner.Processor"),
        ("async def run", "async def start", "needs a method `async def run"),
        ("import jvrunner", "import no_such_module", "cannot import scale.py: ModuleNotFoundError"),
    ],
)
def test_a_class_at_odds_with_its_declaration(project, old, new, words):
    with pytest.raises(jvrunner.InvalidPipeline, match=f"scale.ttl:1: ex:Scale: .*{words}"):
        scaled(project, CODE.replace(old, new))


def test_an_undeclared_port(project):
    with pytest.raises(jvrunner.RunFailed, match='the writer "outptu", which its declaration lacks; did you mean'):
        scaled(project, CODE.replace("get_writer()", "get_writer('outptu')"))


def test_an_installed_plugin_is_found_through_its_entry_point(project):
    assert project.cli("new", "times-table").returncode == 0
    install = ["pip", "install", "--offline", "--no-build-isolation", "--no-deps", "--target", "site", "./times-table"]
    subprocess.run([sys.executable, "-m", "uv", *install, "--python", sys.executable], check=True, capture_output=True)
    kind = "<https://example.org/times-table#TimesTable>"
    project.pipeline(chain("jvm:Range ; jvm:end 3", "<scale>", "jvm:Reporter") + f"<scale> a {kind} .")
    installed = os.environ | {"PYTHONPATH": "site"}
    assert project.cli("pipeline.ttl").returncode == 2
    assert project.cli("pipeline.ttl", env=installed).stdout == "0\n2\n4\n"
    assert "Multiplies each number" in project.cli("list", env=installed).stdout


def test_a_property_that_may_repeat_suits_a_class_that_takes_one_value_unless_it_does(project):
    project.write("scale.py", CODE)
    declared = DECLARATION.replace("sh:maxCount 1 ;", "")
    assert project.table("jvm:Range ; jvm:end 2", "ex:Scale ; ex:factor 3", more=declared) == [0, 3]
    with pytest.raises(jvrunner.InvalidPipeline, match="add sh:maxCount 1"):
        project.table("jvm:Range ; jvm:end 2", "ex:Scale ; ex:factor 3 , 4", more=declared)


def test_each_plugin_gets_the_modules_beside_it(project):
    turtle = "".join(project.word_plugin(name, name) + chain(f"ex:{name}", "<end>") for name in "ab")
    project.run(turtle + "<end> a probe:Collect .")
    assert sorted(word for word, _ in project.collected()) == ["a", "b"]


def test_what_a_plugin_holds_back_is_flushed_at_the_end(project):
    class Gather(jvrunner.Processor):
        async def run(self):
            self.held = []
            async for message in self.get_reader():
                self.held.append(message)

        async def flush(self):
            await self.get_writer().send(self.held)

    assert project.table("jvm:Range ; jvm:end 3", script(Gather)) == [[0, 1, 2]]
