"""Jayvee as a source language, and the command `convert`."""
