"""The call that the baselines test, with no backward pass."""

from typing import Any

import torch


def softmax(x: Any) -> Any:
    return torch.softmax(x, -1)
