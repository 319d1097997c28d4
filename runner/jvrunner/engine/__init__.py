"""The last stage: runs a plan and commits what its loaders have staged.

The coordinator drives the hosts. A host is a process, and has a task for each of its processors.
"""
