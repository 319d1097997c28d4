"""Describes a run in PROV-O. Of a processor's properties, it tells only what was read and written."""

import re
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import pyoxigraph as ox

from jvrunner.engine.commit.receipts import Receipts
from jvrunner.engine.commit.staging import StagedFile
from jvrunner.engine.summary import Source, Summary, Tally, Written
from jvrunner.planning import Plan

PREFIXES = {
    "dcterms": "http://purl.org/dc/terms/",
    "jvm": "https://w3id.org/conn/jvm#",
    "prov": "http://www.w3.org/ns/prov#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}

Value = ox.NamedNode | ox.Literal | str | int | None


def provenance_of(plan: Plan, summary: Summary, failure: str | None) -> str:
    """Turtle. The run's resources have IRIs of their own, so the files of many runs can be queried as one."""
    return _Record(plan, summary).describe(failure)


def write_provenance(path: Path, plan: Plan, summary: Summary, failure: str | None) -> None:
    file = StagedFile(path.absolute())
    try:
        file.stream.write(provenance_of(plan, summary, failure).encode())
        file.prepare(Receipts())
        file.commit()
    finally:
        file.abort()


class _Record:
    def __init__(self, plan: Plan, summary: Summary) -> None:
        self._plan, self._summary = plan, summary
        self._redact = plan.pipeline.secrets.redact
        self._namespace = f"{uuid.uuid4().urn}#"
        self._nodes: dict[tuple[str, object], ox.NamedNode] = {}
        self._counts: dict[str, int] = {}
        self._statements: dict[ox.NamedNode, dict[ox.Triple, None]] = {}
        self._feeders: dict[str, list[str]] = {name: [] for name in plan.copies}
        for route in plan.routes:
            self._feeders[route.consumer].append(route.producer)
        self._run = self._own("run")

    def describe(self, failure: str | None) -> str:
        summary, agent, association = self._summary, self._own("runner"), self._own("association")
        self._add(self._run, "rdf:type", _term("prov:Activity"), _term("jvm:Run"))
        self._times(self._run, summary.started, summary.started + summary.seconds)
        self._add(self._run, "jvm:state", "done" if failure is None else "failed")
        self._add(self._run, "jvm:failure", failure)
        self._add(self._run, "prov:wasAssociatedWith", agent)
        self._add(self._run, "prov:qualifiedAssociation", association)
        self._add(association, "rdf:type", _term("prov:Association"))
        self._add(association, "prov:agent", agent)
        self._add(association, "prov:hadPlan", self._pipeline())
        self._add(agent, "rdf:type", _term("prov:SoftwareAgent"))
        self._add(agent, "rdfs:label", f"jvrunner {version('jvrunner')}")
        for name, tally in summary.processors.items():
            self._processor(name, tally)
        for written in summary.written:
            self._output(written)
        triples = [triple for said in self._statements.values() for triple in said]
        turtle = ox.serialize(triples, format=ox.RdfFormat.TURTLE, prefixes={**PREFIXES, "": self._namespace})
        return (turtle or b"").decode()

    def _pipeline(self) -> ox.NamedNode:
        pipeline, node = self._plan.pipeline, self._own("pipeline")
        self._add(node, "rdf:type", _term("prov:Plan"))
        self._add(self._run, "prov:used", node)
        for url, checksum in pipeline.checksums.items():
            if url == pipeline.path.resolve().as_uri():
                self._entity(node, url, checksum)
            else:
                self._add(node, "dcterms:hasPart", self._entity(self._numbered("part", url), url, checksum))
        return node

    def _processor(self, name: str, tally: Tally) -> None:
        node, host = self._numbered("processor", name), self._numbered("host", tally.host)
        self._add(node, "rdf:type", _term("prov:Activity"))
        self._add(node, "rdfs:label", name)
        self._add(node, "jvm:kind", tally.kind)
        self._add(node, "dcterms:isPartOf", self._run)
        self._times(node, tally.started, tally.ended)
        self._add(node, "jvm:state", tally.state if tally.state in ("done", "failed") else "stopped")
        self._add(node, "jvm:read", tally.read if tally.reads else None)
        self._add(node, "jvm:sent", tally.sent if tally.sends else None)
        self._add(node, "jvm:rejected", tally.rejected)
        self._add(node, "prov:atLocation", host)
        self._add(node, "prov:wasInformedBy", *(self._numbered("processor", other) for other in self._feeders[name]))
        self._add(node, "prov:used", *map(self._source, tally.sources))
        self._add(host, "rdf:type", _term("prov:Location"))
        self._add(host, "rdfs:label", tally.host)
        self._add(host, "jvm:machine", tally.machine or None)
        if tally.rejects_file:
            rejects = self._entity(self._numbered("rejects", name), tally.rejects_file.absolute().as_uri())
            self._add(rejects, "rdf:type", _term("jvm:Rejects"))
            self._add(rejects, "jvm:count", tally.rejected)
            self._add(rejects, "prov:wasGeneratedBy", node)

    def _source(self, source: Source) -> ox.NamedNode:
        return self._entity(self._numbered("source", (source.address, source.sha256)), source.address, source.sha256)

    def _output(self, written: Written) -> None:
        node = self._entity(self._numbered("output", written), written.address)
        self._add(node, "rdf:type", _term("jvm:Output"))
        self._add(node, "rdfs:label", written.target)
        self._add(node, "jvm:count", written.count)
        self._add(node, "jvm:unit", written.unit)
        self._add(node, "prov:wasGeneratedBy", self._numbered("processor", written.processor))
        for tally in self._upstream(written.processor):
            self._add(node, "prov:wasDerivedFrom", *map(self._source, tally.sources))

    def _upstream(self, name: str) -> Iterator[Tally]:
        names, seen = [name], {name}
        for each in names:
            if each in self._summary.processors:
                yield self._summary.processors[each]
            names += (new := [other for other in self._feeders.get(each, ()) if other not in seen])
            seen.update(new)

    def _entity(self, node: ox.NamedNode, address: str, checksum: str | None = None) -> ox.NamedNode:
        self._add(node, "rdf:type", _term("prov:Entity"))
        self._add(node, "prov:atLocation", _location(self._redact(address)) if address else None)
        self._add(node, "jvm:sha256", ox.Literal(checksum) if checksum else None)
        return node

    def _times(self, node: ox.NamedNode, started: float | None, ended: float | None) -> None:
        for predicate, seconds in (("prov:startedAtTime", started), ("prov:endedAtTime", ended)):
            if seconds:
                timestamp = datetime.fromtimestamp(seconds, UTC).isoformat()
                self._add(node, predicate, ox.Literal(timestamp, datatype=_term("xsd:dateTime")))

    def _add(self, subject: ox.NamedNode, predicate: str, *values: Value) -> None:
        said = self._statements.setdefault(subject, {})
        for value in values:
            if isinstance(value, str):
                value = self._redact(value).encode(errors="replace").decode()
            if value is not None:
                term = ox.Literal(value) if isinstance(value, str | int) else value
                said[ox.Triple(subject, _term(predicate), term)] = None

    def _own(self, name: str) -> ox.NamedNode:
        return ox.NamedNode(self._namespace + name)

    def _numbered(self, kind: str, key: object) -> ox.NamedNode:
        if (kind, key) not in self._nodes:
            self._counts[kind] = self._counts.get(kind, 0) + 1
            self._nodes[kind, key] = self._own(f"{kind}-{self._counts[kind]}")
        return self._nodes[kind, key]


def _term(name: str) -> ox.NamedNode:
    prefix, _, local = name.partition(":")
    return ox.NamedNode(PREFIXES[prefix] + local)


def _location(address: str) -> ox.NamedNode | str:
    """Without a URL's user and query, where keys stand that nobody has declared secret."""
    bare = re.sub(r"(?<=://)[^/]*@|\?[^#]*", "", address)
    try:
        return ox.NamedNode(quote(bare, safe="%/:#[]@!$&'()*+,;=", errors="replace"))
    except ValueError:
        return bare
