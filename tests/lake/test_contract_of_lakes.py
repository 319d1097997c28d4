"""The lake meets the contract of a target."""

import pyarrow as pa
from deltalake import DeltaTable

from jvrunner import locked
from jvrunner.testing import OutageContract, RejectionContract, StreamContract
from lake.lakes import loader


class TestLake(StreamContract, RejectionContract, OutageContract):
    loader = f"[ a {loader()} ]"
    replaces = False

    def messages(self, numbers):
        column = pa.array(numbers, pa.int64())
        return [pa.record_batch({"time": column, "n": column})]

    def with_one_unfit_row(self, number):
        return [*self.messages([number]), pa.record_batch({"time": [0], "n": ["many"]})]

    def away(self, folder):
        return locked(folder / "lake/m")

    def stored(self, folder):
        if not list(folder.glob("lake/m/_delta_log/*.json")):
            return []
        return [row["n"] for row in pa.table(DeltaTable(folder / "lake/m").scan()).to_pylist()]
