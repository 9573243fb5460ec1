"""Loading, profiling and reporting on data with DuckDB."""

FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "xlsx", "log")
