"""The entries of a configuration that are no settings: hooks and MCP servers."""
