"""Judging a long horizon by its first weeks, with the tests that judge the whole of it."""
