"""The judge, which holds the key and calls a student's answers across the wire."""
