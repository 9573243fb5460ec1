"""Rows of cells, from a delimited file or a sheet: finding the table among them."""
