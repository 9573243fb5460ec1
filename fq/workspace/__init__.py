"""The user's files and processes: edits, search, commands, the sandbox and snapshots."""
