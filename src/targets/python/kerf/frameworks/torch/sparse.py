"""Sparse ops, on tensors in coordinate form."""

import functools
from typing import Any, Tuple

import torch

from kerf.declaration import Unsupported
from kerf.frameworks.table import FLOATS, NUMBERS, Entry


def coordinate_matrix(i: Any, j: Any, values: Any, shape: Tuple[int, int]) -> Any:
    # Older releases always check the indices, and newer ones only when asked.
    must_ask = hasattr(torch.sparse, "check_sparse_tensor_invariants")
    checks = {"check_invariants": True} if must_ask else {}
    return torch.sparse_coo_tensor(torch.stack([i, j]), values, shape, **checks)


def to_dense(densify: Any, i: Any, j: Any, values: Any, rows: int, cols: int) -> Any:
    return densify(coordinate_matrix(i, j, values, (rows, cols)))


def softmax(function: Any, i: Any, j: Any, values: Any, rows: int, cols: int) -> Any:
    return function(coordinate_matrix(i, j, values, (rows, cols)), 1).coalesce().values()


def spmm(multiply: Any, i: Any, j: Any, values: Any, b: Any, m: int) -> Any:
    return multiply(coordinate_matrix(i, j, values, (m, len(b))), b)


def segments_as_bags(mode: str, bag: Any, data: Any, indices: Any, ids: Any, segments: int) -> Any:
    in_range = len(ids) == 0 or (ids[0] >= 0 and ids[-1] < segments)
    if not in_range or (ids[1:] < ids[:-1]).any() or 0 in (segments, data.shape[1]):
        raise Unsupported("no offsets describe these segments")
    offsets = torch.searchsorted(ids.contiguous(), torch.arange(segments, device=ids.device))
    return bag(indices, data, offsets, mode=mode)


BAG = "torch.nn.functional.embedding_bag"

TABLE = [
    Entry("sparse_to_dense", NUMBERS, "torch.Tensor.to_dense", to_dense),
    Entry("sparse_softmax", "f32 f64", "torch.sparse.softmax", softmax),
    Entry("spmm", FLOATS, "torch.sparse.mm", spmm),
    Entry("sparse_segment_sum", FLOATS, BAG, functools.partial(segments_as_bags, "sum")),
    Entry("sparse_segment_mean", FLOATS, BAG, functools.partial(segments_as_bags, "mean")),
]
