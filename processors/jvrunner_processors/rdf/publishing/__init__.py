"""Sends quads to a SPARQL server, by SPARQL Update or by the Graph Store Protocol."""
