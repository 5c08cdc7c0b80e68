"""The HTTP API and the dashboard. Nothing imports it but the app."""

from core.web.server import WebServer

__all__ = ["WebServer"]
