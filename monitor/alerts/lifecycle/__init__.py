"""What happens to alerts between runs: they are recorded, acknowledged, silenced and sent."""
