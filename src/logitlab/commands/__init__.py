"""One module for each command, each a short recipe."""
