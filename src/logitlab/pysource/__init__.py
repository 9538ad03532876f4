"""Reading Python text, however much of it is broken."""
