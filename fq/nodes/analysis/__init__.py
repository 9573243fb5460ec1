"""The steps of a background analysis."""
