"""Text logs as tables: their fields, and the template that each line was printed from."""
