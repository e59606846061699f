"""SQL for people, through DuckDB. The daemon never imports this package."""
