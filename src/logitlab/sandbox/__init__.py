"""Confinement of a student's process: its policy, users, watchdog, probes and fork server."""
