"""The TOML schema and its error messages."""
