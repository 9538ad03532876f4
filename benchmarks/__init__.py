"""Timings of logitlab's commands. docs/performance.md has the results and the method."""
