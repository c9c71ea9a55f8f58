"""The golden vectors, and the one runner that every target executes."""
