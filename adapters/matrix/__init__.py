"""Matrix, through a homeserver's client API, with end-to-end encryption."""

from adapters.matrix.adapter import MatrixAdapter

__all__ = ["MatrixAdapter"]
