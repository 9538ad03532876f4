"""Grading on Gradescope: the zip, the program inside it, and the results that it writes."""
