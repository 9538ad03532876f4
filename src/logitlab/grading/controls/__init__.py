"""Controls, which catch a plain nbgrader test that a student's code has rigged."""
