"""The toolkit for reading: the bytes of a file become text, sheets and typed tables.

The public names are those in each module's `__all__`. This file imports none, so that a run loads only what it uses.
"""
