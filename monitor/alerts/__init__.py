"""Rules over results, and the alerts they raise."""
