"""Everything that must survive a crash, on SQLite or Redis."""
