"""The last stage: runs a plan and commits what its loaders have staged.

The coordinator drives hosts; a host, which is a process, runs stations; a station runs one processor.
"""
