"""Matrix, in rooms that are not encrypted."""

from adapters.matrix.adapter import MatrixAdapter

__all__ = ["MatrixAdapter"]
