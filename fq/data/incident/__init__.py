"""Across tables: what differs from a baseline, which rare lines lead to a change, and the order of it all."""
