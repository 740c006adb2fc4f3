"""TensorFlow's three ways to run a function: in a 1.x graph, eagerly, and compiled by XLA."""

import functools
import logging
import os
from typing import Any, Callable, Dict, Hashable, List, Sequence, Tuple

import numpy as np
import tensorflow as tf

from kerf.backends.backend import Call
from kerf.backends.numpy import NumpyBackend

VERSION = tuple(int(part) for part in tf.__version__.split(".")[:2])

# A function of tensors alone, the arrays to give it, and what tells it from other such functions.
Computation = Tuple[Callable[..., Any], List[Any], Hashable]


def dense_gradient(gradient: Any, source: Any) -> Any:
    return tf.zeros_like(source) if gradient is None else tf.convert_to_tensor(gradient)


class TensorFlowBackend(NumpyBackend):
    library = f"TensorFlow {tf.__version__}"
    has_autograd = True
    has_strides = False
    has_mutable_tensors = False
    no_kernel_phrases = (
        "not in list of allowed values",
        "not in the list of allowed values",
        "Unhandled input dimensions, DT",
        "No OpKernel was registered",
        "No registered '",
        "no supported kernel for CPU devices",
        "Could not find device for node",
        "Could not find valid device for node",
        "Invalid dtype",
    )

    def __init__(self) -> None:
        super().__init__()
        # TensorFlow would move to a GPU unasked.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        # Deprecation notices would be quoted as the last words of every crash.
        logging.getLogger("tensorflow").setLevel(logging.ERROR)

    def dtype(self, name: str) -> Any:
        return np.dtype(tf.bfloat16.as_numpy_dtype) if name == "bf16" else super().dtype(name)

    def run(self, computation: Computation) -> Any:
        function, arrays, _ = computation
        return function(*map(tf.constant, arrays))

    def gradients(self, function: Callable[[], Any], sources: List[Any], output_grad: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(sources)
            output = function()
        return tape.gradient(output, sources, output_grad)

    def computation(self, call: Call) -> Computation:
        # As constants, these would cost a graph for each value.
        dtypes = {"low": call.dtype, "high": call.dtype, "seed": "i64", "n": "i32"}
        fed = [name for name in call.attrs if name in dtypes]
        constants = tuple(item for item in call.attrs.items() if item[0] not in fed)
        count = len(call.inputs)

        def function(*tensors: Any) -> Any:
            attrs = dict(constants, **dict(zip(fed, tensors[count:])))
            return call.function(*tensors[:count], **attrs)

        attrs = [np.array(call.attrs[name]).astype(self.dtype(dtypes[name])) for name in fed]
        return function, call.inputs + attrs, (call.function, call.dtype, constants)

    def forward(self, call: Call) -> Any:
        return self.run(self.computation(call))

    def backward(self, call: Call, output_grads: Sequence[Any]) -> Sequence[Any]:
        forward, arrays, key = self.computation(call)

        def function(output_grad: Any, *tensors: Any) -> Any:
            sources = [tensors[i] for i in call.differentiable]
            gradients = self.gradients(functools.partial(forward, *tensors), sources, output_grad)
            return [dense_gradient(*pair) for pair in zip(gradients, sources)]

        return list(self.run((function, [output_grads[0], *arrays], (key, "backward"))))


class EagerBackend(TensorFlowBackend):
    def start(self) -> None:
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.constant(0.0)


class XlaBackend(EagerBackend):
    compiles_per_shape = True

    def __init__(self) -> None:
        super().__init__()
        self._compiled: Dict[Hashable, Any] = {}

    def run(self, computation: Computation) -> Any:
        function, arrays, key = computation
        if key not in self._compiled:
            option = "jit_compile" if VERSION >= (2, 5) else "experimental_compile"
            self._compiled[key] = tf.function(function, autograph=False, **{option: True})
        return self._compiled[key](*map(tf.constant, arrays))


class GraphBackend(TensorFlowBackend):
    def __init__(self) -> None:
        super().__init__()
        self._graphs: Dict[Hashable, Tuple[Any, List[Any], Any]] = {}

    def gradients(self, function: Callable[[], Any], sources: List[Any], output_grad: Any) -> Any:
        return tf.gradients(function(), sources, output_grad)

    def run(self, computation: Computation) -> Any:
        function, arrays, key = computation
        if key not in self._graphs:
            # Left open, an op without a CPU kernel would quietly run on the XLA_CPU device.
            with tf.Graph().as_default(), tf.device("/cpu:0"):
                placeholders = [tf.placeholder(a.dtype, [None] * a.ndim) for a in arrays]
                results = function(*placeholders)
                config = tf.ConfigProto(
                    intra_op_parallelism_threads=1, inter_op_parallelism_threads=1
                )
                self._graphs[key] = tf.Session(config=config), placeholders, results
        session, placeholders, results = self._graphs[key]
        return session.run(results, dict(zip(placeholders, arrays)))
