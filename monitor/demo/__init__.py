"""A synthetic hospital to try riskwatch on."""
