"""AWorld's tools: Python files that register functions or environments when they are imported."""

from core.formats.aworld.format import AWorldFormat

__all__ = ["AWorldFormat"]
