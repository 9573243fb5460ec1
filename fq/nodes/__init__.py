"""The steps that graphs wire together."""
