"""Importing aiohttp without reading the system's certificates, which takes a tenth of the start.

aiohttp makes two TLS contexts as it is imported, and each reads every certificate authority. Most bots never
use the one that verifies nothing, and a bot whose model and platform are on its own network uses neither.
"""

import ssl
from importlib import import_module
from typing import Any


def import_aiohttp() -> None:
    """Its contexts read the certificates at their first connection. Other contexts are not changed."""
    ssl.SSLContext.set_default_verify_paths = _read_at_first_use  # type: ignore[method-assign,assignment]
    try:
        import_module("aiohttp")
    finally:
        del ssl.SSLContext.set_default_verify_paths  # The real one is inherited.


def _read_at_first_use(context: ssl.SSLContext) -> None:
    def wrap_bio(*args: Any, **options: Any) -> ssl.SSLObject:
        """An event loop begins each TLS connection with this."""
        context.set_default_verify_paths()
        vars(context).pop("wrap_bio", None)
        return context.wrap_bio(*args, **options)

    context.wrap_bio = wrap_bio  # type: ignore[method-assign]
