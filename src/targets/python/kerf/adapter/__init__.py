"""The side of the pipe protocol that runs in the interpreter under test."""
