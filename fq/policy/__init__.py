"""Judges a call: its risk, and whether to allow it, ask or deny."""
