"""Reads R2RML and RML mappings, before a run."""
