"""Reading pages from the web."""
