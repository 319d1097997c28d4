"""What becomes of rejected rows."""

import pytest

from probes import emit, script
from project import chain
from tables.blocks import NUMBERS


@pytest.mark.parametrize("replicas", [1, 2])
def test_rejecting_every_row_fails_under_any_placement_and_rejecting_some_does_not(project, replicas):
    step = f'jvm:TableFilter ; jvm:expression "1 / n > 0" ; jvm:replicas {replicas} ; jvm:partitionBy "n"'
    project.write("in", "n\n0\n0\n")
    assert "every row was rejected (2 rows)" in project.failure(chain(NUMBERS, step, "probe:Collect"))
    project.write("in", "n\n0\n4\n")
    assert project.table(NUMBERS, step) == [{"n": 4}]


def test_a_plugin_rejects_messages(project):
    async def reject_all(self):
        async for message in self.get_reader():
            await self.reject(message, "is too small", column="n")

    summary = project.run(chain(emit([{"n": 1}]), script(reject_all)))
    assert summary.rejected == 1
    assert [(row["value"], row["reason"], row["row"]) for row in project.rejects()] == [
        ("1", "is too small", '{"n": 1}')
    ]
