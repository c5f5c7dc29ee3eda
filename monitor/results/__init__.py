"""The one model of results that every output reads."""
