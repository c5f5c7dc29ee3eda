"""Whether each recorded change and version made the model better or worse."""
