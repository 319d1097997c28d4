"""Each plugin folder is a package of its own."""

import pickle
import shutil
import subprocess
import sys

import pytest

from jvrunner.importing import import_module, import_trace
from project import ROOT


@pytest.fixture
def plugin(project):
    """Makes a copy of the plugin folder, with its own word, and imports it."""

    def make(folder, word):
        shutil.copytree(ROOT / "tests/plugins/with_helpers", project / folder, dirs_exist_ok=True)
        project.write(f"{folder}/helper.py", f"WORD = {word!r}")
        return import_module(project / folder / "plugin.py")

    return make


def test_each_folder_has_its_own_helper_however_it_is_imported(plugin):
    path = sys.path.copy()
    one, other = plugin("a", "a"), plugin("v1.2 é", "b")
    assert (one.words(), other.words(), one.words()) == ({"a"}, {"b"}, {"a"})
    assert sys.path == path
    with pytest.raises(ModuleNotFoundError):
        import helper  # noqa: F401


def test_also_where_one_folder_is_on_the_path(plugin, project, monkeypatch):
    one = plugin("a", "a")
    monkeypatch.syspath_prepend(project / "a")
    assert (plugin("b", "b").words(), one.words()) == ({"b"}, {"a"})


@pytest.mark.parametrize("name", ["colorsys", "time", "json", "click"])
def test_what_is_installed_wins(plugin, project, name):
    project.write(f"a/{name}.py", "BESIDE = True")
    assert not hasattr(plugin("a", "a").by_statement(name), "BESIDE")


def test_an_edit_is_seen_and_what_was_loaded_before_still_pickles(plugin):
    before = plugin("a", "a")
    assert plugin("a", "a") is before
    assert plugin("a", "b").words() == {"b"}
    assert type(pickle.loads(pickle.dumps(before.Word("x")))) is before.Word


def test_a_fresh_process_unpickles_an_object_without_being_told_of_its_folder(plugin):
    pickled = pickle.dumps(plugin("a.b", "a").Word("x"))
    done = subprocess.run([sys.executable, "-m", "pickle", "-"], input=pickled, capture_output=True, cwd="/")
    assert done.stdout == b"Word(text='x')\n", done.stderr


def test_an_import_by_name_finds_the_folder_unless_two_have_that_name(plugin, project):
    project.write("a/model.py", "Model = 1")
    one = plugin("a", "a")
    assert one.unpickled(b"cmodel\nModel\n.") == 1
    assert one.by_name("model") is one.by_statement("model")
    project.write("b/model.py", "Model = 2")
    with pytest.raises(ImportError, match="model is both in"):
        plugin("b", "b").by_name("model")


@pytest.mark.parametrize("name", ["my.plugin.py", "my-plugin.py", "sub.py", "__init__.py"])
def test_a_file_of_any_name(project, name):
    project.write("sub/__init__.py", "")
    assert import_module(project.write(name, "FOUND = True")).FOUND


def test_a_trace_shows_only_the_users_lines(plugin, project):
    plugin("a", "a")
    project.write("a/helper.py", "1 / 0")
    with pytest.raises(ZeroDivisionError) as caught:
        import_module(project / "a/plugin.py")
    files = [line.split('"')[1] for line in import_trace(caught.value).splitlines() if line.startswith("  File")]
    assert files == [__file__, str(project / "a/plugin.py"), str(project / "a/helper.py")]
