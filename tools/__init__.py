"""Scripts that make parts of the manual."""
