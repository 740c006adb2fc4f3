"""torch tensors, copied through their addresses: NumPy may be absent, and has no bf16."""

import contextlib
import ctypes
import importlib
import os
from typing import Any, Sequence

import torch

from kerf.adapter.failures import summary_and_traceback
from kerf.adapter.target import SetupError
from kerf.adapter.wire import RawTensor
from kerf.backends.backend import KERF_DTYPES, LIBRARY_DTYPES, Backend, Call, not_a_tensor
from kerf.declaration import Unsupported


class TorchBackend(Backend):
    library = f"torch {torch.__version__}"
    has_autograd = True
    has_mutable_tensors = True
    has_strides = True
    no_kernel_phrases = ("not implemented for '",)

    def __init__(self, device: str) -> None:
        self.device = device
        # Otherwise each session's first backward pass spends a second on importing it.
        with contextlib.suppress(ImportError):
            importlib.import_module("torch.fx.experimental.symbolic_shapes")

    def start(self) -> None:
        if self.device == "cuda" and not torch.cuda.is_available():
            raise SetupError(f"{self.library} finds no CUDA device; leave out --device cuda")
        torch.zeros(1, device=self.device)

    def dtype(self, name: str) -> Any:
        if not hasattr(torch, LIBRARY_DTYPES[name]):
            raise Unsupported(f"{self.library} has no {name}")
        return getattr(torch, LIBRARY_DTYPES[name])

    def load(self, raw: RawTensor) -> Any:
        tensor = torch.empty(raw.shape, dtype=self.dtype(raw.dtype), device="cpu")
        ctypes.memmove(tensor.data_ptr(), raw.data, len(raw.data))
        tensor = tensor.to(self.device)
        if raw.strides is None:
            return tensor
        # torch has no negative strides.
        steps = [abs(step) for step in raw.strides]
        memory = torch.zeros(raw.span()[0], dtype=tensor.dtype, device=self.device)
        distinct = tuple(slice(None if step else 1) for step in steps)
        view = memory.as_strided(raw.shape, steps)
        view[distinct] = tensor[distinct]
        return view

    def dump(self, tensor: Any) -> RawTensor:
        if not isinstance(tensor, torch.Tensor):
            raise not_a_tensor(tensor, "a torch.Tensor")
        dense = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor.detach())
        data = ctypes.string_at(dense.data_ptr(), dense.numel() * dense.element_size())
        name = str(tensor.dtype).replace("torch.", "")
        return RawTensor(KERF_DTYPES.get(name, name), list(tensor.shape), data)

    def backward(self, call: Call, output_grads: Sequence[Any]) -> Sequence[Any]:
        leaves = [call.inputs[i].requires_grad_() for i in call.differentiable]
        with torch.enable_grad():
            results = self.forward(call)
        outputs = results if isinstance(results, (tuple, list)) else [results]
        # Positions have no gradient.
        output_grads = [dy for y, dy in zip(outputs, output_grads) if y.is_floating_point()]
        outputs = [y for y in outputs if y.is_floating_point()]
        if not all(output.requires_grad for output in outputs):
            raise Unsupported("the result has no grad_fn")
        grads = torch.autograd.grad(outputs, leaves, output_grads, allow_unused=True)
        return [torch.zeros_like(x) if grad is None else grad for x, grad in zip(leaves, grads)]

    def abort_if_broken(self, error: BaseException) -> None:
        if self.device != "cuda":
            return
        try:
            torch.cuda.synchronize()
        except RuntimeError:
            # After an illegal access every later call fails, so it is a crash and not a refusal.
            os.write(2, (summary_and_traceback(error) + "\n").encode(errors="replace"))
            os.abort()
