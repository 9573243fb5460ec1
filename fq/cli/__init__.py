"""The client: parses, sends and shows."""
