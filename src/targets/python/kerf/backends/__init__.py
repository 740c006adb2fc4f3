"""One module per kind of tensor: how to make it, read it and differentiate through it."""
