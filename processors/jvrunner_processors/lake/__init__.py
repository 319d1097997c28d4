"""The data lake: its loader, its query and its server. `Lake` is the way in from Python.

`__init__.pyi` lists its names. They import Arrow, which `jvrunner --help` must not pay for when it lists the commands.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
