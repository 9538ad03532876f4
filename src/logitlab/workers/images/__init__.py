"""What installs this same logitlab, with the same libraries, into a Linux container."""
