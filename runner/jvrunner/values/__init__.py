"""Reads cells as typed values, and evaluates expressions, a column at a time.

The public names are those in each module's `__all__`. This file imports none, so that a run loads only what it uses.
"""
