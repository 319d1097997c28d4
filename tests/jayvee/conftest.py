import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

import jvrunner
from jvrunner.cli.convert import convert


class Jayvee:
    """Runs and checks models in a project's folder."""

    def __init__(self, project, capture):
        self.project, self.capture = project, capture

    def faults(self, model, **options):
        return jvrunner.validate(self.project.write("model.jv", model), **options)

    def converted(self, model):
        self.capture.readouterr()
        convert.callback(self.project.write("model.jv", model))
        return self.capture.readouterr().out

    def run(self, model, **options):
        """The rows of each table in out.sqlite."""
        return self._tables(self.project.write("model.jv", model), options)

    def run_both_ways(self, model, **options):
        """The same, having shown that the model gives those tables as Turtle too."""
        from_turtle = self._tables(self.project.write("model.ttl", self.converted(model)), options)
        tables = self.run(model, **options)
        assert from_turtle == tables
        return tables

    def _tables(self, file, options):
        (self.project / "out.sqlite").unlink(missing_ok=True)
        shutil.rmtree(self.project / "rejected", ignore_errors=True)
        jvrunner.run(file, **options)
        names = self.project.sql("SELECT name FROM sqlite_schema WHERE type = 'table'")
        return {name: self.project.sql(f'SELECT * FROM "{name}"') for (name,) in names}


@pytest.fixture
def jayvee(project, capsys):
    return Jayvee(project, capsys)


@pytest.fixture
def server(project):
    """The URL of the project's folder."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=project.folder)) as http:
        Thread(target=http.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()
