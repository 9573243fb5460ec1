"""Tools for tables and analyses."""
