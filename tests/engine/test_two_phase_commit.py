"""All targets prepare before any commits."""

import jvrunner
from probes import script
from project import channel


class Fragile(jvrunner.Target):
    def __str__(self):
        return "the fragile store"


class FailsToPrepare(Fragile):
    def prepare(self, *_):
        raise OSError(5, "it broke")


class FailsToCommit(Fragile):
    def commit(self, *_):
        raise OSError(5, "it broke")


def beside_a_sound_target(target):
    async def load(self):
        self.enlist(target)
        async for _ in self.get_reader():
            pass

    steps = f"<a> a jvm:Range ; jvm:end 3 . <b> a probe:Collect .\n<c> a {script(load)} ."
    return steps + channel("a", "b") + channel("a", "c")


def test_no_target_commits_unless_all_have_prepared(project):
    assert project.failure(beside_a_sound_target(FailsToPrepare)) == "c could not write the fragile store: it broke"
    assert not (project / "out.jsonl").exists()


def test_a_commit_that_fails_after_another_names_both(project):
    message = project.failure(beside_a_sound_target(FailsToCommit))
    assert message == "c could not commit the fragile store: it broke\nalready committed: out.jsonl"
