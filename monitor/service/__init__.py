"""The run, the scheduler, HTTP and the Prometheus collector."""
