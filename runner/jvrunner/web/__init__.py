"""The HTTP client, and a guarded server with the look that its pages share.

`__init__.pyi` lists its names. aiohttp is slow to import, so each is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
