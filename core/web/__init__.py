"""The HTTP API. Nothing imports it but the app."""

from core.web.server import WebServer

__all__ = ["WebServer"]
