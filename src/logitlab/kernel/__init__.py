"""The shell that runs cells, and all else that runs in a student's process beside it."""
