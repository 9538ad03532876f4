"""Finding the answers in whatever a student handed in, and placing them in a sound notebook."""
