"""A slip in a plugin's use of transactions and targets fails the run, rather than losing rows."""

import os
from dataclasses import dataclass

import pytest

import jvrunner
from probes import endless, script
from project import chain

NUMBERS = "jvm:Range ; jvm:end 3"


def test_a_receipt_must_be_in_a_list(project):
    async def send(self):
        async with self.transaction("key"):
            await self.get_writer().send(1)

    assert 'like ["key"]' in project.failure(chain(endless(send), "jvm:Discard"))


def test_the_methods_of_a_target_cannot_be_async(project):
    class Lazy(jvrunner.StagedFile):
        async def prepare(self, receipts):
            pass

    async def load(self):
        self.enlist(Lazy, "out.txt")

    assert "Lazy.prepare runs on the target's thread" in project.failure(chain(NUMBERS, script(load)))


def test_nor_can_what_is_called_on_it(project):
    async def write():
        pass

    async def load(self):
        await self.enlist(jvrunner.StagedFile, "out.txt").call(write)

    assert "write runs on the target's thread" in project.failure(chain(NUMBERS, script(load)))
    assert not (project / "out.txt").exists()


def test_a_stage_cannot_return_one_message(project):
    async def work(self):
        await self.pump(lambda numbers: {"sum": sum(numbers)})

    assert "returned a dict" in project.failure(chain(NUMBERS, script(work), "jvm:Discard"))


@pytest.mark.parametrize("name", ["redact", "identity", "skip", "abort", "review"])
def test_likely_names_of_properties_are_free(name):
    kind = dataclass(type("Plugin", (jvrunner.Processor,), {"__annotations__": {name: bool, "other": str}}))
    assert getattr(kind(False, "x"), name) is False


def test_a_file_that_is_replaced_keeps_its_owner(project):
    old = project.write("out.jsonl", "")
    owner = (1, 1) if os.geteuid() == 0 else (os.geteuid(), os.getgid())
    os.chown(old, *owner)
    project.run(chain(NUMBERS, 'jvm:JsonLinesLoader ; jvm:file "out.jsonl"'))
    assert (old.stat().st_uid, old.stat().st_gid) == owner
