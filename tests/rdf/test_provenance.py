"""The record of a run, asked in SPARQL."""

import hashlib
import shutil

import pyoxigraph as ox

import jvrunner
from probes import apply
from project import ROOT, chain, columns

PREFIXES = {
    "dcterms": "http://purl.org/dc/terms/",
    "jvm": "https://w3id.org/conn/jvm#",
    "prov": "http://www.w3.org/ns/prov#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "sosa": "http://www.w3.org/ns/sosa/",
}
FED_BY = """SELECT ?source ?sha256 {
    ?output rdfs:label ?label ; prov:wasDerivedFrom [ prov:atLocation ?source ; jvm:sha256 ?sha256 ]
    FILTER STRSTARTS(?label, 'table "%s"') }"""


def ask(project, query, *files):
    store = ox.Store()
    for name in files or ["run.ttl"]:
        store.load(path=project / name)
    return sorted(tuple(term and term.value for term in row) for row in store.query(query, prefixes=PREFIXES))


def cited(path):
    return path.as_uri(), hashlib.sha256(path.read_bytes()).hexdigest()


def read(source, properties=""):
    return f'jvm:TableExtractor ; jvm:source "{source}" ; jvm:columns {columns(n="integer")} ; {properties}'


def store(table):
    return f'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "{table}"'


def test_which_sources_fed_this_table(project):
    a, b, c = (project.write(f"{name} é.csv", f"n\n{n}\n") for n, name in enumerate("abc"))
    merged = "".join(chain(read(path.name), "<positive>") for path in (a, b)) + chain("<positive>", store("both"))
    only = '<positive> a jvm:TableFilter ; jvm:expression "n > 0" ; jvm:replicas 2 .'
    project.run(merged + only + chain(read(c.name), store("other")), provenance="run.ttl")
    assert ask(project, FED_BY % "both") == [cited(a), cited(b)]
    assert ask(project, FED_BY % "other") == [cited(c)]


def test_each_processor_has_its_own_times_counts_and_place(project):
    project.write("in.csv", "n\n1\nx\n3\n")
    pipeline = (
        f"""<read> a {read("in.csv", 'jvm:host "far"')} . <store> a {store("t")} . {chain("<read>", "<store>")}"""
    )
    summary = project.run(pipeline, provenance="records/run.ttl")
    (project / "records/run.ttl").rename(project / "run.ttl")
    query = """SELECT ?name ?kind ?host ?read ?sent ?rejected {
        ?run a jvm:Run ; jvm:state "done" ; prov:startedAtTime ?began ; prov:endedAtTime ?finished .
        ?it dcterms:isPartOf ?run ; rdfs:label ?name ; jvm:kind ?kind ; jvm:rejected ?rejected ;
            prov:startedAtTime ?start ; prov:endedAtTime ?end ; prov:atLocation [ rdfs:label ?host ; jvm:machine [] ] .
        OPTIONAL { ?it jvm:read ?read } OPTIONAL { ?it jvm:sent ?sent }
        FILTER (?began < ?start && ?start < ?end && ?end < ?finished) }"""
    assert ask(project, query) == [
        ("read", "jvm:TableExtractor", "far", None, "2", "1"),
        ("store", "jvm:SQLiteLoader", summary.processors["store"].host, "2", None, "0"),
    ]
    rejects = """SELECT ?file ?n {
        [] a jvm:Rejects ; prov:atLocation ?file ; jvm:count ?n ; prov:wasGeneratedBy/rdfs:label "read" }"""
    assert ask(project, rejects) == [(summary.rejects_files[0].as_uri(), "1")]
    plan = """SELECT ?file ?sha256 {
        [] prov:qualifiedAssociation/prov:hadPlan [ prov:atLocation ?file ; jvm:sha256 ?sha256 ] }"""
    assert ask(project, plan) == [cited(project / "pipeline.ttl")]


def test_a_failure_is_recorded_as_text_and_without_secrets(project, listener):
    def fail(_):
        raise jvrunner.Failure('" . <a> <b> "s3cret')

    listener.answer = lambda request: (200, {}, b"n\n1\n")
    url = f"{listener.url.replace('//', '//ann:hunter2@')}/in.csv?key=undeclared"
    secret = '<note> rdfs:comment [ jvm:parameter "KEY" ; jvm:secret true ] .'
    project.failure(
        secret + chain(read(url), apply(fail), store("t")), provenance="run.ttl", parameters={"KEY": "s3cret"}
    )
    [(failure,)] = ask(project, "SELECT ?failure { [] a jvm:Run ; jvm:state 'failed' ; jvm:failure ?failure }")
    assert failure.endswith('" . <a> <b> "***')
    assert ask(project, "SELECT ?name { [] rdfs:label ?name ; jvm:state 'failed' }") == [("Map",)]
    assert ask(project, "SELECT ?at { [] dcterms:isPartOf [] ; prov:used/prov:atLocation ?at }") == [
        (f"{listener.url}/in.csv",)
    ]
    assert ask(project, "SELECT * { ?output a jvm:Output }") == []
    assert not any(word in (project / "run.ttl").read_text() for word in ("hunter2", "undeclared", "s3cret"))


def test_the_example_makes_observations_and_two_runs_stay_apart(project):
    shutil.copytree(ROOT / "pipelines", project.folder, ignore=shutil.ignore_patterns("out"), dirs_exist_ok=True)
    for name in ("run.ttl", "again.ttl"):
        assert project.cli("run", "observations.ttl", "--provenance", name).returncode == 0
    assert ask(project, "SELECT (COUNT(*) AS ?n) { [] a sosa:Observation }", "out/observations.ttl") == [("2010",)]
    parts = "SELECT ?file ?sha256 { [] a prov:Plan ; dcterms:hasPart [ prov:atLocation ?file ; jvm:sha256 ?sha256 ] }"
    assert ask(project, parts, "run.ttl", "again.ttl") == [cited(project / "observations/mapping.ttl")] * 2
