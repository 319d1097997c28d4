"""`run_async` and `validate_async`."""

import asyncio
import threading

import pytest

import jvrunner
from jvrunner.importing import import_module
from packages import install
from probes import script, send_one_and_wait
from project import chain


async def test_they_share_the_callers_loop_and_a_run_can_be_cancelled(project):
    finite = project.pipeline(chain("jvm:Range ; jvm:end 2", 'probe:Collect ; probe:file "done.jsonl"'), "finite.ttl")
    forever = project.pipeline(chain(script(send_one_and_wait), "probe:Collect"))

    waiting = asyncio.create_task(jvrunner.run_async(forever))
    assert await jvrunner.validate_async(finite) == []
    summary = await jvrunner.run_async(finite)
    waiting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiting

    assert [(each.target, each.count) for each in summary.written] == [("done.jsonl", 2)]
    assert not (project / "out.jsonl").exists()


async def test_a_built_in_is_imported_beside_the_loop_and_a_script_on_it(project, monkeypatch):
    on_the_loop = {}

    def importing(source, **options):
        on_the_loop[getattr(source, "name", source)] = threading.current_thread() is threading.main_thread()
        return import_module(source, **options)

    monkeypatch.setattr("jvrunner.engine.loading.import_module", importing)
    await jvrunner.run_async(project.pipeline(chain("jvm:Range ; jvm:end 2", "probe:Collect")))

    assert on_the_loop == {"jvrunner_processors.basic.range": False, "probes.py": True}


def test_an_installed_plugin_is_imported_on_the_thread_that_runs_it(project, monkeypatch):
    package = install(project, monkeypatch, "counting")
    (package / "__init__.py").write_text(
        "import decimal, sqlite3, jvrunner\n"
        "decimal.getcontext().prec = 3\n"
        "database = sqlite3.connect(':memory:')\n"
        "class Third(jvrunner.Processor):\n"
        "    async def run(self):\n"
        "        print(decimal.Decimal(*database.execute('select 1').fetchone()) / 3)"
    )
    project.pipeline('ex:Third a jvm:Processor ; jvm:implementation "counting:Third" . [] a ex:Third .')
    assert project.cli("pipeline.ttl").stdout == "0.333\n"
