"""Commits what loaders have staged, and holds every target to one contract.

The committer, of which a run has one, takes each transaction through its steps. On each host a participant passes
them on to the targets there, each of which has a worker thread.
"""
