"""Tools from MCP servers. Only `servers` can be imported without the SDK, which is slow to load."""
