"""The parts of precision.py."""
