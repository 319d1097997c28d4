"""The toolkit for loaders of tables. Importing its modules imports pyarrow.

The public names are those in each module's `__all__`. This file imports none, so that a run loads only what it uses.
"""
