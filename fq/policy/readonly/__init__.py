"""The allow lists that show a command to be read-only, and the paths that it then reads."""
