"""The database of aggregates: results, revisions, alerts and the outbox."""
