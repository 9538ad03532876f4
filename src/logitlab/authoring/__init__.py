"""What an author needs before a release: the proof, mutants and sample answers."""
