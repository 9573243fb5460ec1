"""Files as people save them, turned into DuckDB tables. `files.load` is the way in."""
