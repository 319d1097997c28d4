"""Processors of linked data: they parse, map, validate, query and publish quads."""
