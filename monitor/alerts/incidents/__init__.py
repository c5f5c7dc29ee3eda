"""Where a fault lies, which alerts share it, and what may explain it."""
