"""The processes that grade: on this machine, in containers or on a cluster."""
