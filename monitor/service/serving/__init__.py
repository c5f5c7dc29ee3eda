"""The parts of `riskwatch serve`: what is due, the process that runs it, health and logs."""
