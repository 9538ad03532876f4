"""The data that the other layers pass around: assignments, results, and safe forms of content."""
