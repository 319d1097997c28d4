"""RdfMapper beside Morph-KGC, which needs an environment of its own."""

import csv
import os
import random
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pyoxigraph as ox
import pytest

from project import chain, require
from rdf.graphs import PREFIXES, canonical, saved, writing

MAPS = """
ex:People a rr:TriplesMap ; old:logicalSource [ old:source "in.csv" ; old:referenceFormulation ql:CSV ] ;
    rr:subjectMap [ rr:template "https://example.org/person/{id}/{first name}" ; rr:class ex:Person, ex:Agent ] ;
    rr:predicateObjectMap
        [ rr:predicate ex:name, ex:label ; rr:objectMap [ old:reference "first name" ] ] ,
        [ rr:predicate ex:note ; rr:objectMap [ old:reference "note" ; rr:language "en" ] ] ,
        [ rr:predicate ex:age ; rr:objectMap [ old:reference "age" ; rr:datatype xsd:integer ] ] ,
        [ rr:predicate ex:title ; rr:objectMap [ rr:template "{note} ({age})" ; rr:termType rr:Literal ] ] ,
        [ rr:predicate ex:page ; rr:objectMap [ old:reference "page" ; rr:termType rr:IRI ] ] ,
        [ rr:predicate ex:kind ; rr:object ex:Human, "human" ] ,
        [ rr:predicateMap [ rr:template "https://example.org/in/{city}" ] ; rr:objectMap [ old:reference "id" ] ] ,
        [ rr:predicate ex:home ; rr:objectMap [ rr:template "home{id}" ; rr:termType rr:BlankNode ] ] ,
        [ rr:predicate ex:city ; rr:objectMap [ rr:template "https://example.org/city/{city}#it" ] ;
          rr:graphMap [ rr:template "https://example.org/graph/{age}" ] ] .
ex:Homes a rr:TriplesMap ; old:logicalSource [ old:source "in.csv" ; old:referenceFormulation ql:CSV ] ;
    rr:subjectMap [ rr:template "home{id}" ; rr:termType rr:BlankNode ; rr:graph ex:homes ] ;
    rr:predicateObjectMap [ rr:predicate ex:number ; rr:objectMap [ old:reference "id" ] ] .
"""
CURRENT = re.sub("rr:|old:|ql:", "rml:", MAPS)
CONFIGURATION = (
    "[CONFIGURATION]\noutput_file=morph.nq\noutput_format=N-QUADS\nnumber_of_processes=1\n[in]\nmappings=map.ttl\n"
)


def morph(project, maps, rows):
    """Both tools' quads."""
    python = Path(os.environ.get("JVRUNNER_PEERS", "absent"), "bin/python")
    require(python.exists(), "an environment with morph-kgc in $JVRUNNER_PEERS")
    with (project / "in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "first name", "note", "age", "page", "city"], *rows])
    project.write("map.ttl", PREFIXES + maps)
    project.write("morph.ini", CONFIGURATION)
    subprocess.run([python, "-m", "morph_kgc", "morph.ini"], check=True, capture_output=True)
    project.run(chain('jvm:TableExtractor ; jvm:source "in.csv"', 'jvm:RdfMapper ; jvm:mapping "map.ttl"', writing()))
    return saved(project), (project / "morph.nq").read_text(encoding="utf-8")


@pytest.mark.parametrize("maps", [MAPS, CURRENT], ids=["older RML", "current RML"])
def test_the_quads_are_those_of_morph_kgc_but_for_letters_in_iris(project, maps):
    chance = random.Random(7)

    def text():
        return "".join(chance.choices("ab \"'\\<>&{}%#?/:,;+~\t\né葉😀", k=chance.randrange(5)))

    def maybe(value):
        return chance.choice([value, value, ""])

    rows = [[n, text(), text(), maybe(n % 9 - 3), maybe(f"https://example.org/?q={n}"), text()] for n in range(200)]
    ours, theirs = morph(project, maps, rows)
    # Morph-KGC percent-encodes all that is not ASCII. The specification keeps what an IRI may hold.
    theirs = re.sub("(%[89A-F][0-9A-F])+", lambda octets: unquote(octets[0]), theirs)
    assert len(ours) > 1500
    assert ours == canonical(ox.parse(theirs, ox.RdfFormat.N_QUADS))
