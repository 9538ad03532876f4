"""Marking by people: the screen, its queues, rubric changes and spreadsheets."""
