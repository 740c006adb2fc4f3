"""The formula in fused.kerf as a reference for `kerf diff`. See docs/fused.md."""

from typing import Any

import numpy as np


def fused(x: Any, res: Any, g: Any, gate: Any) -> Any:
    h = x + res
    return h / np.sqrt((h * h).mean(-1, keepdims=True) + 1e-6) * g * gate / (1 + np.exp(-gate))
