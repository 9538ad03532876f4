"""Operations on a course folder. This is the only subpackage that imports nbgrader."""
