"""Grading a class: finding what is stale, recording the results and writing the pages."""
