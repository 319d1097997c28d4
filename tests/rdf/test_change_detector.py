"""ChangeDetector, on a dump for each run."""

import random
import shutil
from datetime import UTC, datetime
from functools import partial
from itertools import permutations

import pyoxigraph as ox
import pytest

from jvrunner.engine.settings import Settings
from project import chain
from rdf.changes import THINGS, changes, journal, members
from rdf.graphs import PREFIXES, canonical, graph, reading, through

A, B, C = (f"ex:{name} a ex:Thing ; ex:part [ ex:n 1 ] ." for name in "abc")
A2 = "ex:a a ex:Thing ; ex:part [ ex:n 2 ] ."


def detect(project, dump, properties=""):
    """The changes that this dump adds."""
    before = len(changes(project))
    project.run(through(project, dump, f"{THINGS} ; {properties}", *journal()))
    return changes(project)[before:]


def test_dumps_become_creations_updates_and_deletions(project):
    assert detect(project, A + B) == ["Create a", "Create b"]
    assert detect(project, A2 + C) == ["Update a", "Create c", "Delete b"]
    assert detect(project, C + A2) == []
    assert detect(project, A + B + C) == ["Update a", "Create b"]
    found = members(project)
    assert [canonical(each.content) for each in found] == [graph(each) for each in (A, B, A2, C, "", A, B)]
    assert len({each.node for each in found}) == len(found)


def test_time_moves_on_when_the_clock_is_set_back(project, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(
            "jvrunner.running.Settings", partial(Settings, started=datetime(2999, 1, 1, tzinfo=UTC).timestamp())
        )
        detect(project, A)
    detect(project, A2)
    detect(project, A)
    assert [each.published for each in members(project)[1:]] == [f"2999-01-01T00:00:00.00{n}Z" for n in (1, 2)]


def test_an_entity_has_its_own_copy_of_blank_nodes_and_no_other_subject(project, caplog):
    shared = "_:s ex:n 1 ; ex:said <<( _:s ex:p '_:s' )>> ."
    each = [f"ex:{name} a ex:Thing ; ex:part _:s ; ex:by ex:ann . {shared}" for name in "ab"]
    detect(project, f"{each[0]} ex:g {{ {each[1]} }} ex:ann ex:n 3 .")
    assert [canonical(member.content) for member in members(project)] == list(map(graph, each))
    assert len(project.sql("SELECT DISTINCT subject FROM journal WHERE subject LIKE '!_:%' ESCAPE '!'")) == 2
    assert "leaves out what is part of no entity: 1 subject, like <https://example.org/ann>" in caplog.text


def test_without_a_class_each_subject_is_an_entity(project):
    project.run(through(project, "ex:a ex:p [ ex:q ex:b ] . ex:b ex:p 1 .", "jvm:ChangeDetector", *journal()))
    assert changes(project) == ["Create a", "Create b"]


def test_syntax_order_repeats_and_files_make_no_change(project):
    dump = A + "ex:b a ex:Thing ; ex:list ( 0 0 0 ) ; ex:p _:x, 'é\\n'@en . _:x ex:p _:y . _:y ex:p _:x ."
    detect(project, dump)
    quads = list(ox.parse(PREFIXES + dump, ox.RdfFormat.TURTLE))[::-1]
    for name in ("dump.nt", "dump.jsonld", "dump.rdf"):
        ox.serialize(quads * 2, project / name)
        project.run(chain(*reading(name), THINGS, *journal()))
    project.write("one.ttl", PREFIXES + dump.replace("a ex:Thing ;", ""))
    project.write("two.ttl", PREFIXES + "ex:a a ex:Thing . ex:b a ex:Thing .")
    merged = f"<things> a {THINGS} ." + "".join(chain(*reading(name), "<things>") for name in ("one.ttl", "two.ttl"))
    project.run(merged + chain("<things>", *journal()))
    assert changes(project) == ["Create a", "Create b"]


def test_blank_nodes_count_by_their_links_and_not_by_their_names(project):
    chance = random.Random(7)

    def written(name, links):
        labels = [f"_:{name}n{n}" for n in chance.sample(range(4), 4)]
        objects = [*labels, "1", *(f"<<( {label} ex:p 1 )>>" for label in labels[:2])]
        lines = [f"{labels[start]} ex:p {objects[end]} ." for start, end in links]
        return f"ex:{name} a ex:Thing ; ex:p {', '.join(labels)} . {' '.join(chance.sample(lines, len(lines)))}"

    def is_alike(one, other):
        """By trying every renaming."""

        def as_set(links, order):
            ends = [*order, "1", *(("term", node) for node in order[:2])]
            return {(order[start], ends[end]) for start, end in links}

        return any(as_set(one, order) == as_set(other, range(4)) for order in permutations(range(4)))

    def drawn():
        return [(chance.randrange(4), chance.randrange(7)) for _ in range(chance.randrange(4))]

    old = {f"e{n:03}": drawn() for n in range(200)}
    new = {name: chance.choice([links, drawn()]) for name, links in old.items()}
    detect(project, "".join(written(*each) for each in old.items()))
    found = detect(project, "".join(written(*each) for each in new.items()))
    assert found == [f"Update {name}" for name in old if not is_alike(old[name], new[name])]


def test_one_ring_differs_from_two(project):
    def rings(*following):
        return "ex:a a ex:Thing ." + "".join(
            f"ex:a ex:p _:n{n} . _:n{n} ex:p _:n{m} ." for n, m in enumerate(following)
        )

    detect(project, rings(1, 2, 3, 4, 5, 0))
    assert detect(project, rings(5, 0, 1, 2, 3, 4)) == []
    assert detect(project, rings(1, 2, 0, 4, 5, 3)) == ["Update a"]


def test_a_hostile_entity_is_rejected_and_keeps_its_last_version(project):
    detect(project, A + B)
    clique = "".join(f"ex:a ex:p _:n{n} . _:n{n} ex:p _:n{m} ." for n, m in permutations(range(12), 2))
    long_list = f"ex:c a ex:Thing ; ex:p ( {'0 ' * 5000} ) ."
    assert detect(project, A + clique + B + long_list) == ["Create c"]
    assert "has too many linked blank nodes that look alike" in project.rejects()[0]["reason"]


def test_entities_may_not_multiply_a_shared_blank_node_without_end(project):
    dump = f"_:big ex:p '{'x' * 2**22}' ." + "".join(f"ex:e{n} a ex:Thing ; ex:p _:big ." for n in range(50))
    assert "share so many blank nodes" in project.failure(through(project, dump, THINGS, *journal()))


@pytest.mark.parametrize(("dump", "deleted"), [("", "abc"), (A, "bc")])
def test_a_dump_that_lacks_most_entities_deletes_none_unasked(project, dump, deleted):
    detect(project, A + B + C)
    assert f"lacks {len(deleted)} of 3 entities" in project.failure(through(project, dump, THINGS, *journal()))
    assert detect(project, dump, 'jvm:maxDeleted "100%"') == [f"Delete {name}" for name in deleted]


def test_a_dump_that_breaks_off_changes_nothing(project):
    detect(project, A + B)
    assert "in.trig:1" in project.failure(through(project, A2 + B[:-5], THINGS, *journal()))
    assert detect(project, A2 + B) == ["Update a"]


def test_a_new_destination_gets_everything_and_comes_to_agree(project):
    detect(project, A + B)
    both = f"<things> a {THINGS} ." + "".join(
        chain("<things>", *journal(name)) for name in ("out.sqlite", "new.sqlite")
    )
    for dump in (A2 + B, A + B):
        project.run(both + through(project, dump, "<things>"))
    assert changes(project) == ["Create a", "Create b", "Update a", "Update a"]
    assert changes(project, "new.sqlite") == ["Create a", "Create b", "Update a"]
    assert members(project)[-1].node == members(project, "new.sqlite")[-1].node


def test_input_that_is_only_a_part_is_refused(project):
    twice = chain(*reading("in.trig"), THINGS, f'{THINGS} ; jvm:stateName "second"', *journal())
    polls = [f'jvm:HttpExtractor ; jvm:url "http://localhost/{n}" ; jvm:every "1s"' for n in range(2)]
    merged = f"<things> a {THINGS} ." + "".join(chain(poll, "jvm:RdfInterpreter", "<things>") for poll in polls)
    merged += chain("<things>", *journal())
    project.write("in.trig", "")
    assert "sends only what is new" in project.faults(twice)[0].message
    assert "its sources send at different times" in project.faults(merged)[0].message


VALIDATOR = 'jvm:ShaclValidator ; jvm:shapes "shapes.ttl" ; jvm:onViolation "reject" ; jvm:scope '
FEED = 'jvm:LdesLoader ; jvm:folder "feed" ; jvm:url "https://example.org/feed/" ; jvm:pageSize 2'


def test_an_entity_that_is_rejected_is_not_deleted_unasked(project):
    shape = "[] sh:targetClass ex:Thing ; sh:property [ sh:path ex:bad ; sh:maxCount 0 ] ."
    project.write("shapes.ttl", f"{PREFIXES} @prefix sh: <http://www.w3.org/ns/shacl#> . {shape}")
    dump, before = f"ex:g {{ {A2} }} ex:h {{ {B} ex:b ex:bad 1 }}", f'{VALIDATOR} "graph"'
    project.run(through(project, f"ex:g {{ {A} }} ex:h {{ {C} ex:c ex:bad 1 }}", before, THINGS, *journal()))
    detect(project, A + B)
    assert "has rejected 4 rows, and the dump lacks 1" in project.failure(
        through(project, dump, before, THINGS, *journal())
    )
    project.run(through(project, dump, THINGS, f'{VALIDATOR} "document"', *journal()))
    assert changes(project) == ["Create a", "Create b", "Update a"]
    project.run(through(project, dump, before, f"{THINGS} ; jvm:deleteRejected true", *journal()))
    assert changes(project)[3:] == ["Delete b"]


def test_a_feed_without_its_ledger_gains_only_the_changes(project):
    def night(dump, name):
        shutil.rmtree(project / ".feed.ledger", ignore_errors=True)
        summary = project.run(through(project, dump, f'{THINGS} ; jvm:stateName "{name}"', FEED))
        return sum(each.count for each in summary.written)

    odd = "ex:d a ex:Thing ; ex:p 01, 'é\\n'@en-GB, ( 1 1 ), _:x . _:x ex:p [ ex:p _:x ] ; ex:q <<( _:x ex:p 1 )>> ."
    assert night(A + B + odd, "ours") == 3
    assert night(C, "theirs") == 1
    assert [night(dump + odd, "ours") for dump in (A + B, A2, A2, A2 + B)] == [0, 2, 0, 1]


def test_a_new_destination_beside_a_feed_gets_everything(project):
    project.run(through(project, A + B, THINGS, FEED))
    both = f"<things> a {THINGS} ." + chain("<things>", FEED) + chain("<things>", *journal())
    for dump in (A + B, A2 + B):
        project.run(both + through(project, dump, "<things>"))
    assert changes(project) == ["Create a", "Create b", "Update a"]
