"""A small MCP server. `config.toml`, beside it, gives its tool to a bot."""

from mcp.server import MCPServer

server = MCPServer("units")


@server.tool()
def to_fahrenheit(celsius: float) -> float:
    """Convert a temperature from Celsius to Fahrenheit."""
    return celsius * 9 / 5 + 32


if __name__ == "__main__":
    server.run()
