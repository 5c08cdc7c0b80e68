"""The way of a message: intake, batching, turns and delivery."""

from core.pipeline.pipeline import Pipeline

__all__ = ["Pipeline"]
