"""Tools from MCP servers. Only `connections` imports the SDK, and only when a server is needed."""
