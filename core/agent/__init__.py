"""The model-and-tools loop of one turn: the prompt, fitting it to the model, and reading the reply."""

from core.agent.loop import Agent, Turn

__all__ = ["Agent", "Turn"]
