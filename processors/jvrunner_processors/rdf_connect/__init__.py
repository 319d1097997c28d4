"""Runs the pipelines and processors of RDF-Connect, on its own runners."""
