"""One table of ops per framework. Each module has `load(device) -> Target`."""
