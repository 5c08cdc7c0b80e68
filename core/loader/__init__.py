"""Finding plugins, keeping each one's newest good version running, and swapping versions under traffic."""

from core.loader.loader import Loader

__all__ = ["Loader"]
