"""The counts of many windows as arrays, with their reference periods, noise and seasons."""
