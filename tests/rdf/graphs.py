"""What the tests of linked data share: steps to chain, and ways to compare graphs."""

import pyoxigraph as ox
from hypothesis import strategies as st

import probes
from project import chain

PREFIXES = (
    "@prefix ex: <https://example.org/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> . "
    "@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix rml: <http://w3id.org/rml/> . "
    "@prefix old: <http://semweb.mmlab.be/ns/rml#> . @prefix ql: <http://semweb.mmlab.be/ns/ql#> . "
    "@prefix sh: <http://www.w3.org/ns/shacl#> . "
)
ODD = "a \"'\\u<>&{}%#?/:._-^@\t\n\r\x85\xa0é葉\u2028\ue000😀"
odd_text = st.text(ODD, max_size=8) | st.text(max_size=8)


def reading(name, properties=""):
    return f'jvm:LocalFileExtractor ; jvm:filePath "{name}"', f"jvm:RdfInterpreter ; {properties}"


def writing(name="out.nq", properties=""):
    return f'jvm:RdfLoader ; jvm:file "{name}" ; {properties}'


def through(project, trig, *steps):
    """A pipeline that reads `trig` and goes on with `steps`."""
    project.write("in.trig", PREFIXES + trig)
    return chain(*reading("in.trig"), *steps)


def endless(*documents):
    """Steps that give each document in a transaction of its own."""
    pieces = [{"name": "feed.trig", "offset": 0, "data": (PREFIXES + each).encode()} for each in documents]

    async def feed(self):
        for piece in pieces:
            async with self.transaction():
                await self.get_writer().send(piece)

    return probes.endless(feed), "jvm:RdfInterpreter"


def canonical(quads):
    """Equal for two datasets that differ only in the names of blank nodes."""
    dataset = ox.Dataset(quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return sorted(map(str, dataset))


def saved(project, name="out.nq"):
    return canonical(ox.parse(path=project / name))


def graph(trig):
    return canonical(ox.parse(PREFIXES + trig, ox.RdfFormat.TRIG))
