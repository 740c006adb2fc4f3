"""ONNX Runtime's CPU provider, with each op as a model of one node."""

import functools
from typing import Any, Callable, Sequence, Tuple

import numpy as np
import onnxruntime
from onnx import helper

from kerf.adapter.target import Target
from kerf.backends.numpy import NumpyBackend
from kerf.frameworks.table import INTEGERS, Entry, target_from_table

# The runtime takes no bf16 through NumPy.
FLOATS = "f16 f32 f64"
NUMBERS = f"{FLOATS} {INTEGERS}"
FIRST_OPSET_WITH = {"Gelu": 20}
OPSET = 18


class OnnxBackend(NumpyBackend):
    no_kernel_phrases = (": NOT_IMPLEMENTED :", "Type Error: Type '", "is under development")


@functools.lru_cache(maxsize=256)
def session_for(
    op_type: str, inputs: Sequence[Tuple[Any, int]], attributes: Sequence[Tuple[str, Any]]
) -> Any:
    """`inputs` are dtypes and ranks."""
    declared = [
        helper.make_tensor_value_info(str(i), helper.np_dtype_to_tensor_dtype(dtype), [None] * rank)
        for i, (dtype, rank) in enumerate(inputs)
    ]
    node = helper.make_node(op_type, [value.name for value in declared], ["y"], **dict(attributes))
    graph = helper.make_graph([node], op_type, declared, [helper.make_empty_tensor_value_info("y")])
    opsets = [helper.make_opsetid("", FIRST_OPSET_WITH.get(op_type, OPSET))]
    model = helper.make_model_gen_version(graph, opset_imports=opsets)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors arrive as exceptions
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def node_runner(op_type: str) -> Callable[..., Any]:
    def run(*inputs: Any, **attributes: Any) -> Any:
        kinds = tuple((x.dtype, x.ndim) for x in inputs)
        # A session keeps its generator's state, so a replay needs a new one.
        make_session = session_for.__wrapped__ if "seed" in attributes else session_for
        session = make_session(op_type, kinds, tuple(attributes.items()))
        return session.run(None, {str(i): x for i, x in enumerate(inputs)})

    return run


def reduce_rows(node: Any, x: Any) -> Any:
    return node(x, np.array([1], np.int64), keepdims=0)


def layer_norm(node: Any, x: Any, gamma: Any, beta: Any, eps: float) -> Any:
    return node(x, gamma, beta, epsilon=float(eps))


def uniform(node: Any, n: int, low: float, high: float, seed: int) -> Any:
    return node(shape=(n,), low=float(low), high=float(high), seed=float(seed % 2**24))


TABLE = [
    Entry("exp", FLOATS, "Exp"),
    Entry("log", FLOATS, "Log"),
    Entry("sqrt", FLOATS, "Sqrt"),
    Entry("tanh", FLOATS, "Tanh"),
    Entry("gelu", FLOATS, "Gelu"),
    Entry("sum", f"{FLOATS} i32 i64", "ReduceSum", reduce_rows, "sum.integers=wrap"),
    Entry("max", NUMBERS, "ReduceMax", reduce_rows),
    # Specified: without select_last_index, the first of several maxima is chosen.
    Entry("argmax", NUMBERS, "ArgMax", lambda f, x: f(x, axis=1, keepdims=0), "argmax.ties=first"),
    Entry("logsumexp", FLOATS, "ReduceLogSumExp", reduce_rows),
    Entry("softmax", FLOATS, "Softmax"),
    # epsilon, low and high are f32 attributes, too narrow to state an f64 case.
    Entry("layer_norm", "f16 f32", "LayerNormalization", layer_norm),
    Entry("random_uniform", "f32", "RandomUniform", uniform),
    Entry("matmul", f"{FLOATS} i32 i64", "MatMul"),
]


def load(device: str) -> Target:
    return target_from_table(TABLE, onnxruntime.__version__, OnnxBackend(), find=node_runner)
