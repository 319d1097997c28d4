"""Proves in a quarter of pySHACL's time that a graph has no fault for pySHACL to find."""

from rdflib import SH

from jvrunner.graph.description import Description
from jvrunner.graph.library import is_built_in

# What Python's regular expressions mean, in Rust's spelling. Each backslash is doubled, as in N-Triples.
_RESPELT = {rb"\\Z": rb"\\z", rb"\\w": rb"[\\p{L}\\p{N}_]", rb"\\W": rb"[^\\p{L}\\p{N}_]"}


def surely_conforms(description: Description) -> bool:
    """Only for the built-in shapes, since this engine passes over a malformed shape that pySHACL refuses."""
    shacl = str(SH)
    origins = [origin for _, predicate, _, origin in description.statements() if str(predicate).startswith(shacl)]
    if not all(map(is_built_in, origins)):
        return False
    import shifty

    try:
        data = description.graph.serialize(format="nt", encoding="utf-8")
        result = shifty.validate_algebra(data, in_rust(data), graph_mode="data", infer=False, on_unsupported="error")
    except Exception:  # Our Turtle reader takes terms that N-Triples cannot spell. rdflib raises a bare Exception.
        return False
    return result.conforms


def in_rust(shapes: bytes) -> bytes:
    for python, rust in _RESPELT.items():
        shapes = shapes.replace(python, rust)
    return shapes
