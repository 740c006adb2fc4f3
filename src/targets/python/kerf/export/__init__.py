"""Turns a case and its bounds into a test that needs only the target."""
