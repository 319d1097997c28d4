"""A Delta table for each measure. docs/lake.md describes what is on disk."""
