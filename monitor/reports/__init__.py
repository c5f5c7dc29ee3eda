"""Results as charts, HTML and flat records."""
