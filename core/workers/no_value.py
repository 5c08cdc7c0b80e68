from core.llm import ToolResult


class NoValue(ToolResult):
    """The result of a function that returned None. Code that called it gets None, and not the text."""
