"""Reads cells as typed values, and evaluates expressions, a column at a time."""
