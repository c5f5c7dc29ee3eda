"""The statistical tests that rules are built from. None of them knows any particular rule."""
