"""Where things are. ctest sets the variables; the defaults serve a pytest run by hand."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KERF_BUILD_DIR", ROOT / "build"))
KERF = Path(os.environ.get("KERF", BUILD / "kerf"))
SANITIZED = os.environ.get("KERF_SANITIZED") == "1"
