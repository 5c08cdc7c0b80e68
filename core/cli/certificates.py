"""Importing aiohttp without reading the system's certificates."""

import ssl
from importlib import import_module
from typing import Any


def import_aiohttp() -> None:
    """As it is imported, aiohttp makes two TLS contexts, and each reads every certificate authority.

    That takes a tenth of the start. Most bots never use one of them, and a bot whose model and platform
    are on its own network uses neither. So each reads them at its first connection.
    """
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
