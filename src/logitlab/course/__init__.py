"""A course folder as nbgrader sees it: its settings, source, structure and plugins."""
