"""MCP servers as plugins, one for each [mcp.NAME]. The SDK is imported only when one is started."""

PARENT_VARIABLE = "ROOST_PARENT_HOME"
"""Tells a server which bot started it, so that `roost mcp` can refuse to serve a home to itself."""
