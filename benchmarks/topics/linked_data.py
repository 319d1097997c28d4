"""Mapping beside Morph-KGC, converting beside pyoxigraph, and validating beside pySHACL."""

import sys
from itertools import islice

from measuring import WORK, Result, flights, once, peer_python, pipeline, side_by_side

MAPPING = """
@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix rml: <http://semweb.mmlab.be/ns/rml#> .
@prefix ql: <http://semweb.mmlab.be/ns/ql#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix ex: <https://example.org/> .
ex:Flights a rr:TriplesMap ;
    rml:logicalSource [ rml:source "flights-1.csv" ; rml:referenceFormulation ql:CSV ] ;
    rr:subjectMap [ rr:template "https://example.org/flight/{carrier}{flight}/{time_hour}" ; rr:class ex:Flight ] ;
    rr:predicateObjectMap
        [ rr:predicate ex:origin ; rr:objectMap [ rr:template "https://example.org/airport/{origin}" ] ] ,
        [ rr:predicate ex:destination ; rr:objectMap [ rr:template "https://example.org/airport/{dest}" ] ] ,
        [ rr:predicate ex:carrier ; rr:objectMap [ rml:reference "carrier" ] ] ,
        [ rr:predicate ex:distance ; rr:objectMap [ rml:reference "distance" ; rr:datatype xsd:integer ] ] .
"""
MORPH = "[CONFIGURATION]\noutput_file=morph.nt\nlogging_level=ERROR\n[flights]\nmappings=flights.rml.ttl\n"
SHAPES = """
@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix ex: <https://example.org/> .
ex:FlightShape a sh:NodeShape ; sh:targetClass ex:Flight ; sh:property
    [ sh:path ex:origin ; sh:nodeKind sh:IRI ; sh:minCount 1 ] ,
    [ sh:path ex:destination ; sh:nodeKind sh:IRI ; sh:minCount 1 ; sh:disjoint ex:origin ] ,
    [ sh:path ex:carrier ; sh:pattern "^[A-Z0-9]{2}$" ; sh:minCount 1 ; sh:maxCount 1 ] ,
    [ sh:path ex:distance ; sh:datatype xsd:integer ; sh:minExclusive 0 ] .
"""
CONVERT = "import sys, pyoxigraph as ox; ox.serialize(ox.parse(path=sys.argv[1]), sys.argv[2])"
CONVERSIONS = [("nt", "ttl"), ("ttl", "nt"), ("nt", "jsonld"), ("jsonld", "nt"), ("nt", "rdf"), ("rdf", "nt")]


def chain(name, *steps):
    return pipeline(name, f"[] a jvm:Pipeline ; jvm:chain ( {' '.join(f'[ a jvm:{step} ]' for step in steps)} ) .")


def mapping(table, output):
    read, write = f'TableExtractor ; jvm:source "{table.name}"', f'RdfLoader ; jvm:file "{output}"'
    return chain("map", read, 'RdfMapper ; jvm:mapping "flights.rml.ttl"', write)


def parsing(file, step):
    return chain("parse", f'LocalFileExtractor ; jvm:filePath "{file}"', "RdfInterpreter", step)


def measure():
    (WORK / "flights.rml.ttl").write_text(MAPPING)
    (WORK / "morph.ini").write_text(MORPH)
    ours, theirs = side_by_side(mapping(flights(), "triples.nt"), [peer_python(), "-m", "morph_kgc", "morph.ini"])
    yield Result("flights.csv to 1.7 million triples", ours, "Morph-KGC", theirs, 3)
    yield Result("the same, four times the rows", once(mapping(flights(4), "converted.nt")))

    for source, target in CONVERSIONS:
        # What the peer writes is the input of the next conversion, so neither reads our own layout.
        bare = [
            sys.executable,
            "-c",
            CONVERT,
            f"triples.{source}",
            f"{'bare' if target == 'nt' else 'triples'}.{target}",
        ]
        ours, theirs = side_by_side(parsing(bare[-2], f'RdfLoader ; jvm:file "converted.{target}"'), bare, runs=1)
        yield Result(f"1.7 million triples, .{source} to .{target}", ours, "pyoxigraph", theirs, 1 / 1.5)

    (WORK / "flights.shapes.ttl").write_text(SHAPES)
    with (WORK / "triples.nt").open("rb") as triples:
        (WORK / "some.nt").write_bytes(b"".join(islice(triples, 100_000)))
    pyshacl = [sys.executable, "-m", "pyshacl", "-s", "flights.shapes.ttl", "-df", "nt", "some.nt"]
    ours, theirs = side_by_side(parsing("some.nt", 'ShaclValidator ; jvm:shapes "flights.shapes.ttl"'), pyshacl, runs=1)
    yield Result("SHACL on 100,000 triples", ours, "pySHACL", theirs)

    for pattern in ("triples.*", "converted.*", "bare.nt", "morph.nt"):
        for path in WORK.glob(pattern):
            path.unlink()
