"""From a student's files to a graded notebook. Nothing here touches the course folder."""
