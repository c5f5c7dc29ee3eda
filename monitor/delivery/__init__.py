"""Email and chat, sent from the outbox."""
