"""A softmax in torch, with a backward pass of its own.

kerf fuzz py:docs/examples/torch_softmax.py --python .venv/bin/python [--device cuda]
PYTHONPATH=build/adapters/python .venv/bin/python -m pytest docs/examples/torch_softmax.py
"""

import kerf
import torch


class Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        # amax refuses an empty row.
        weights = (x - x.amax(dim=1, keepdim=True)).exp() if x.numel() else x.clone()
        y = weights / weights.sum(dim=1, keepdim=True)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx, dy):
        (y,) = ctx.saved_tensors
        return y * (dy - (dy * y).sum(dim=1, keepdim=True))


@kerf.kernel(op="softmax", dtypes="f16 bf16 f32", tensors="torch")
def softmax(x):
    return Softmax.apply(x.float()).to(x.dtype)


def test_softmax(tmp_path):
    kerf.check(softmax, out=tmp_path)
