"""A function that knows nothing of kerf. See docs/first-steps.md."""

import numpy as np


def logsumexp(x):
    # A row that is masked throughout gives -inf - -inf here.
    largest = x.max(axis=1, keepdims=True, initial=-np.inf)
    return np.log(np.exp(x - largest).sum(axis=1)) + largest[:, 0]
