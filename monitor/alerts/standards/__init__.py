"""What each slice is held to: targets, references, and problems that have been accepted."""
