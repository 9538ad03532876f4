"""What may pass between the judge and a student's process: bounded plain data, never pickle."""
