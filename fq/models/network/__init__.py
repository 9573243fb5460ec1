"""Reaching a provider through its SDK, and explaining what goes wrong."""
