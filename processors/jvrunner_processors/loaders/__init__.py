"""Processors that store tables."""
