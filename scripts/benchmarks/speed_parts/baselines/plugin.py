"""Calls a plugin's kernels on torch tensors through ctypes, as kerf/plugin.h describes."""

import ctypes as c
import math
from collections.abc import Sequence
from typing import Any

import torch

MAX_RANK = 8
ANY_FORM = 2 | 4  # KERF_ANY_RANK and KERF_ANY_STRIDES
# kerf's name, and DLPack's type code and bits.
DTYPES = {
    "f16": (torch.float16, 2, 16),
    "bf16": (torch.bfloat16, 4, 16),
    "f32": (torch.float32, 2, 32),
    "f64": (torch.float64, 2, 64),
    "i8": (torch.int8, 0, 8),
    "u8": (torch.uint8, 1, 8),
    "i32": (torch.int32, 0, 32),
    "i64": (torch.int64, 0, 64),
    "bool": (torch.bool, 6, 8),
    "f8e4m3": (torch.float8_e4m3fn, 10, 8),
    "f8e5m2": (torch.float8_e5m2, 12, 8),
}
CODES = {dtype: (code, bits) for dtype, code, bits in DTYPES.values()}
Sizes = c.c_int64 * MAX_RANK


def fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class DLTensor(c.Structure):
    _fields_ = fields(
        (c.c_void_p, "data"),
        (c.c_int32, "device_type device_id ndim"),
        (c.c_uint8, "code bits"),
        (c.c_uint16, "lanes"),
        (c.POINTER(c.c_int64), "shape strides"),
        (c.c_uint64, "byte_offset"),
    )


class KerfAttr(c.Structure):
    _fields_ = fields(
        (c.c_char_p, "name"), (c.c_double, "real"), (c.c_int64, "integer"), (c.c_char_p, "text")
    )


class KerfCall(c.Structure):
    _fields_ = fields(
        (c.c_uint32, "struct_size"),
        (c.c_int32, "num_inputs num_outputs num_attrs"),
        (c.POINTER(DLTensor), "inputs outputs"),
        (c.POINTER(KerfAttr), "attrs"),
        (c.c_uint64, "seed"),
        (c.POINTER(DLTensor), "output_grads input_grads"),
        (c.c_void_p, "allocate message user_data"),
    )


class KerfKernel(c.Structure):
    _fields_ = fields(
        (c.c_char_p, "name op dtypes"),
        (c.CFUNCTYPE(c.c_int, c.POINTER(KerfCall)), "forward backward"),
        (c.c_char_p, "settings"),
        (c.c_void_p, "user_data"),
        (c.c_uint32, "flags"),
        (c.c_char_p, "fixed_attrs requirement"),
    )


class KerfPlugin(c.Structure):
    _fields_ = fields(
        (c.c_uint32, "abi_version struct_size kernel_size num_kernels"),
        (c.POINTER(KerfKernel), "kernels"),
    )


def kernels_of(path: str) -> list[KerfKernel]:
    entry = c.CDLL(path).kerf_plugin
    entry.restype = c.POINTER(KerfPlugin)
    plugin = entry().contents
    if plugin.kernel_size != c.sizeof(KerfKernel):
        raise SystemExit(f"{path} was built with another version of kerf/plugin.h")
    return list(plugin.kernels[: plugin.num_kernels])


def words(text: bytes | None) -> list[str]:
    return (text or b"").decode().replace(",", " ").split()


def view(tensor: Any) -> DLTensor:
    if tensor is None:
        return DLTensor()
    # torch gives an empty tensor no address, which to a kernel would mean no buffer.
    address = tensor.data_ptr() or c.addressof(NOWHERE)
    shape = tensor.shape
    strides = Sizes(*(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))
    return DLTensor(address, 1, 0, len(shape), *CODES[tensor.dtype], 1, Sizes(*shape), strides)


NOWHERE = Sizes()


def views(tensors: Sequence[Any]) -> Any:
    return (DLTensor * len(tensors))(*map(view, tensors))


def unwritten(dtype: Any, shape: Sequence[int]) -> Any:
    return torch.full(shape, math.nan if dtype.is_floating_point else 1, dtype=dtype)


class Call:
    """Its passes raise AssertionError for a refusal, or an output that claims another form."""

    def __init__(self, kernel: KerfKernel, inputs: list[Any], attrs: list[KerfAttr]) -> None:
        self._kernel, self._inputs = kernel, inputs
        self._frame = KerfCall(
            struct_size=c.sizeof(KerfCall),
            num_inputs=len(inputs),
            num_attrs=len(attrs),
            inputs=views(inputs),
            attrs=(KerfAttr * len(attrs))(*attrs),
            user_data=kernel.user_data,
        )

    def forward(self, forms: Sequence[tuple[Any, Sequence[int]]]) -> list[Any]:
        """`forms` has each output's dtype and shape."""
        self._outputs = [unwritten(*form) for form in forms]
        self._frame.num_outputs, self._frame.outputs = len(forms), views(self._outputs)
        assert self._kernel.forward(self._frame) == 0, "refused"
        for i, (dtype, shape) in enumerate(forms):
            claim = self._frame.outputs[i]
            assert (claim.code, claim.bits) == CODES[dtype], "wrong dtype"
            assert claim.shape[: claim.ndim] == list(shape), "wrong shape"
        return self._outputs

    def backward(self, output_grads: Sequence[Any]) -> list[Any]:
        """The gradients of the floating-point inputs."""
        grads = [
            unwritten(x.dtype, x.shape) if x.is_floating_point() else None for x in self._inputs
        ]
        self._frame.output_grads, self._frame.input_grads = views(output_grads), views(grads)
        self._frame.user_data = self._kernel.user_data  # the forward pass may have changed it
        assert self._kernel.backward(self._frame) == 0, "refused"
        return [grad for grad in grads if grad is not None]
