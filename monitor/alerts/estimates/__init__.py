"""Figures that cannot simply be counted, because labels are still due or care prevents events."""
