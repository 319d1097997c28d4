"""Processors of files and of text."""
