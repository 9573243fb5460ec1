"""Lasting facts and past turns, and their search."""
