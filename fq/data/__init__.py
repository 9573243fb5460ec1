"""Loading, profiling and reporting on data with DuckDB."""
