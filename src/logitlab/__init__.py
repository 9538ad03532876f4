"""A safe, fast grader for nbgrader courses. Question authors import `logitlab.questions`."""
