"""Runs data pipelines that are described in RDF and proven by SHACL. This module is the API.

`__init__.pyi` lists its names. Each is imported when it is first used, so checking a pipeline needs no engine.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
