"""SparqlLoader meets the contract of a target."""

from contextlib import contextmanager

import pyarrow as pa
import pytest

from jvrunner.testing import OutageContract, RejectionContract, StreamContract
from servers import web_server


def quads(objects):
    terms = {"subject": "<urn:row>", "predicate": "<urn:number>", "graph": None}
    schema = pa.schema((name, pa.string()) for name in ("subject", "predicate", "object", "graph"))
    return [pa.RecordBatch.from_pylist([terms | {"object": each} for each in objects], schema)]


class TestUpdate(StreamContract, RejectionContract, OutageContract):
    protocol = "update"
    replaces = False
    is_a_set = True

    @pytest.fixture(autouse=True)
    def _behind_a_gateway(self, oxigraph):
        self.store, self.is_away = oxigraph, False
        with web_server(lambda request, _: (502, {}, b"") if self.is_away else oxigraph.relay(request)) as (url, _):
            self.loader = f"[ a {oxigraph.loader(self.protocol, 'jvm:graph <urn:rows>', url)} ]"
            yield

    def messages(self, numbers):
        return quads(f'"{n}"' for n in numbers)

    def with_one_unfit_row(self, number):
        return quads([f'"{number}"', "no term"])

    def stored(self, folder):
        return [int(quad.object.value) for quad in self.store.quads()]

    @contextmanager
    def away(self, folder):
        self.is_away = True
        yield
        self.is_away = False


class TestGraphStore(TestUpdate):
    protocol = "graph-store"
