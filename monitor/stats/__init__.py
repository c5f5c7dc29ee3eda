"""Arrays in, numbers out: no I/O, no clock, no SQL."""
