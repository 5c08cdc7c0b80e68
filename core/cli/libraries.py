"""Importing the bot's libraries without the parts that it never uses."""

import mimetypes
import os
import ssl
import sys
from importlib import import_module
from types import ModuleType
from typing import Any


def import_libraries() -> None:
    """Only for a process whose one job is to run the bot."""
    _import_aiohttp()
    _import_aiohttp_web()
    if os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1") == "1":
        _skip_pydantic_plugins()


def _import_aiohttp() -> None:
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


def _import_aiohttp_web() -> None:
    """It would read the system's table of file types, and then use its own. Our first guess reads that."""
    was_read, mimetypes.inited = mimetypes.inited, True
    import_module("aiohttp.web")
    mimetypes.inited = was_read


def _skip_pydantic_plugins() -> None:
    """Even with its plugins off, pydantic imports what it would find them with, which holds 1 MB."""
    loader = ModuleType("pydantic.plugin._loader")
    vars(loader)["get_plugins"] = lambda: ()
    sys.modules.setdefault(loader.__name__, loader)
