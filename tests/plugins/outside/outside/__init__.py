"""A package that adds commands and languages, some of them broken."""
