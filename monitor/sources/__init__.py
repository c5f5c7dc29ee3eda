"""SQL tables, queries and files, read into checked frames."""
