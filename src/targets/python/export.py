"""Writes a reproducer for a framework or a user's function as a pytest file."""

import os
import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = True
    # Python's own entry has its links resolved, and so leads away from the kerf binary.
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
    from kerf.export.main import main

    main()
