"""Parsing a bash command line: its commands, their words, and the commands that they run in turn."""
