"""Proves in a quarter of pySHACL's time that a graph has no fault for pySHACL to find."""

from functools import cache

from rdflib import SH, Literal, URIRef
from rdflib.term import Node

from jvrunner.graph.description import Description
from jvrunner.graph.library import is_built_in

# What Python's regular expressions mean, in Rust's spelling. Each backslash is doubled, as in Turtle.
_RESPELT = {rb"\\Z": rb"\\z", rb"\\w": rb"[\\p{L}\\p{N}_]", rb"\\W": rb"[^\\p{L}\\p{N}_]"}


def surely_conforms(description: Description) -> bool:
    """Only for built-in and plain shapes, since this engine passes over a malformed one that pySHACL refuses."""
    for shape, predicate, value, origin in description.statements():
        if not is_built_in(origin) and not _is_plain(description, shape, predicate, value):
            return False
    import shifty

    try:
        data = _as_turtle(description)
        result = shifty.validate_algebra(data, in_rust(data), graph_mode="data", infer=False, on_unsupported="error")
    except Exception:  # Our Turtle reader takes terms that rdflib cannot spell, for which it raises a bare Exception.
        return False
    return result.conforms


def _is_plain(description: Description, shape: Node, predicate: Node, value: Node) -> bool:
    if not str(predicate).startswith(str(SH)):
        return True
    is_single = len(description.values(shape, predicate)) == 1
    if predicate in (SH.path, SH.datatype):
        return is_single and isinstance(value, URIRef)
    if predicate in (SH.minCount, SH.maxCount):
        has_path = description.value(shape, SH.path) is not None
        return is_single and has_path and value in (Literal(0), Literal(1))
    if predicate == SH.property:
        return description.value(value, SH.path) is not None
    return predicate in (SH.targetClass, SH.targetNode, SH.name, SH.description, SH.defaultValue)


def _as_turtle(description: Description) -> bytes:
    spelt = cache(lambda term: term.n3())
    return "".join(f"{spelt(s)} {spelt(p)} {spelt(v)} .\n" for s, p, v, _ in description.statements()).encode()


def in_rust(shapes: bytes) -> bytes:
    for python, rust in _RESPELT.items():
        shapes = shapes.replace(python, rust)
    return shapes
