"""Each op once more, in mpmath, exact rationals, NumPy or SciPy, to hold the oracles against."""
