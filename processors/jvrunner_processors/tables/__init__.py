"""Processors that make, change and query typed tables."""
