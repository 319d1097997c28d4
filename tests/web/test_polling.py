"""HttpExtractor with jvm:every."""

import signal
import sqlite3
from contextlib import closing

from project import chain, eventually
from servers import web_server

SQLITE = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "{}"'


def stored(project):
    with closing(sqlite3.connect(project / "out.sqlite", timeout=30)) as database:
        return (
            database.execute("SELECT 1 FROM sqlite_master").fetchall()
            and database.execute("SELECT * FROM t").fetchall()
        )


def test_polling_skips_unchanged_answers_and_sigterm_drains(project):
    def answer(request, number):
        if number == 4:
            return 503, {}, b""
        if request.headers["If-None-Match"] == '"second"':
            return 304, {}, b""
        return b"n\n1\n" if number < 3 else (200, {"ETag": '"second"'}, b"n\n2\n")

    with web_server(answer) as (url, requests):
        blocks = (
            "jvm:TextFileInterpreter",
            "jvm:CSVInterpreter",
            "jvm:TableInterpreter",
            SQLITE.format("t") + ' ; jvm:mode "append"',
        )
        project.pipeline(chain(f'jvm:HttpExtractor ; jvm:url "{url}/x.csv" ; jvm:every "10ms"', *blocks))
        for polls in (6, 12):
            run = project.start("pipeline.ttl", "--provenance", "run.ttl")
            goal = len(requests) + polls
            eventually(lambda goal=goal: len(requests) >= goal)
            run.send_signal(signal.SIGTERM)
            error = run.communicate()[1]
            assert run.returncode == 0, error
            assert ("it will try again" in error) == (polls == 6)
            assert stored(project) == [("1",), ("2",)]
            assert (f"{url}/x.csv" in (project / "run.ttl").read_text()) == (polls == 6)
