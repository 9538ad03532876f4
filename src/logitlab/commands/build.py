"""`logitlab build`: prove an assignment, and only then release it."""

from logitlab.course.folder import Course
from logitlab.course.release import Release, prove, release


def build(course: Course, name: str, discard_marks: bool = False) -> Release:
    return release(course, prove(course, name), discard_marks)
