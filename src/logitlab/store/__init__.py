"""What is known of a class, in the course's database. docs/architecture.md names each owner."""
