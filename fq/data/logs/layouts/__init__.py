"""Recognising how a log's lines are laid out, and what each field holds."""
