"""Sparse ops, through SciPy's sparse matrices and NumPy."""

import math
from typing import Any

import numpy as np
import scipy.sparse
import scipy.special

from independent.sources import source


@source("sparse_to_dense", "f32 f64 i64")
def sparse_to_dense(i: Any, j: Any, values: Any, rows: int, cols: int, default_value: Any) -> Any:
    y = np.full((rows, cols), default_value, values.dtype)
    y[i, j] = values
    return y


@source("sparse_softmax", "f16 bf16 f32")
def sparse_softmax(i: Any, _j: Any, values: Any) -> Any:
    y = np.zeros(values.shape)
    for row in set(i):
        scores = values[i == row]
        y[i == row] = scipy.special.softmax(scores) if np.isfinite(scores.max()) else np.nan
    return y


@source("spmm", "f16 bf16 f32")
def spmm(rows: Any, cols: Any, values: Any, b: Any, m: int) -> Any:
    return scipy.sparse.coo_matrix((values, (rows, cols)), (m, len(b))) @ b


@source("sparse_segment_sum", "f16 bf16 f32 i64")
def sparse_segment_sum(data: Any, indices: Any, segment_ids: Any, segments: int) -> Any:
    y = np.zeros((segments, data.shape[1]), data.dtype)
    np.add.at(y, segment_ids, data[indices])
    return y


@source("sparse_segment_mean", "f16 bf16 f32")
def sparse_segment_mean(data: Any, indices: Any, segment_ids: Any, segments: int) -> Any:
    counts = np.maximum(np.bincount(segment_ids, minlength=segments), 1)
    return sparse_segment_sum(data, indices, segment_ids, segments) / counts[:, None]


@source("sparse_reshape", "f32 i64")
def sparse_reshape(indices: Any, values: Any, dense_shape: Any, new_shape: Any) -> Any:
    shape = new_shape.copy()
    if -1 in shape:
        shape[shape == -1] = math.prod(dense_shape.tolist()) // -math.prod(shape.tolist())
    if len(indices) == 0:
        return np.zeros((0, len(shape)), np.int64), values, shape
    places = np.ravel_multi_index(tuple(indices.T), dense_shape)
    return np.stack(np.unravel_index(places, shape), axis=1), values, shape


@source("sparse_fill_empty_rows", "f32 i64")
def sparse_fill_empty_rows(indices: Any, values: Any, dense_shape: Any, default: Any) -> Any:
    empty = ~np.isin(np.arange(dense_shape[0]), indices[:, 0])
    added = np.zeros((empty.sum(), len(dense_shape)), np.int64)
    added[:, 0] = np.flatnonzero(empty)
    all_indices = np.concatenate([indices, added])
    all_values = np.concatenate([values, np.full(len(added), default)])
    order = np.argsort(all_indices[:, 0], kind="stable")
    return all_indices[order], all_values[order], empty, np.argsort(order)[: len(indices)]
