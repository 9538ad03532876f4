"""The student's process: how it is started, confined and watched, and what runs inside it."""
