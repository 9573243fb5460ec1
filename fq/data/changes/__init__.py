"""What changed over time, when and where. DuckDB reduces every row to series, and NumPy searches those."""
