"""The call that the baselines test, with no backward pass."""

from typing import Any

import kerf
import torch


@kerf.kernel("softmax", tensors="torch", backward=False)
def softmax(x: Any) -> Any:
    return torch.softmax(x, -1)
