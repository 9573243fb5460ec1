"""The click commands. They parse, send and show."""
