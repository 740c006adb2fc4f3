"""JAX arrays."""

import functools
from typing import Any, Callable, Dict, Sequence, Tuple

import jax
import jax.numpy as jnp
import numpy as np

from kerf.adapter.target import SetupError
from kerf.adapter.wire import RawTensor
from kerf.backends.backend import LIBRARY_DTYPES, Call
from kerf.backends.numpy import NumpyBackend


def pull_back(
    function: Callable[..., Any],
    differentiable: Sequence[int],
    inputs: Sequence[Any],
    output_grads: Sequence[Any],
) -> Sequence[Any]:
    def of_differentiable(*varied: Any) -> Any:
        by_position = dict(zip(differentiable, varied))
        results = function(*(by_position.get(i, x) for i, x in enumerate(inputs)))
        return list(results) if isinstance(results, (tuple, list)) else [results]

    _, pullback = jax.vjp(of_differentiable, *(inputs[i] for i in differentiable))
    return list(pullback(list(output_grads)))


class JaxBackend(NumpyBackend):
    """Calls functions as they are, compiled or not."""

    library = f"JAX {jax.__version__}"
    has_autograd = True
    has_strides = False
    has_mutable_tensors = False
    compiles_per_shape = True

    def __init__(self, device: str) -> None:
        super().__init__()
        self.platform = device
        jax.config.update("jax_enable_x64", True)
        if device == "cpu":
            jax.config.update("jax_platforms", "cpu")

    def start(self) -> None:
        try:
            self.device = jax.devices(self.platform)[0]
        except RuntimeError as error:
            raise SetupError(f"{self.library} finds no {self.platform} device") from error
        jax.config.update("jax_default_device", self.device)

    def dtype(self, name: str) -> Any:
        return np.dtype(jnp.bfloat16 if name == "bf16" else LIBRARY_DTYPES[name])

    def load(self, raw: RawTensor) -> Any:
        return jax.device_put(self.array(raw), self.device)

    def backward(self, call: Call, output_grads: Sequence[Any]) -> Sequence[Any]:
        function = functools.partial(call.function, **call.attrs)
        return pull_back(function, call.differentiable, call.inputs, output_grads)


@functools.lru_cache(maxsize=None)
def compiled(function: Callable[..., Any], constants: Tuple[Tuple[str, Any], ...]) -> Any:
    return jax.jit(functools.partial(function, **dict(constants)))


compiled_pull_back = jax.jit(pull_back, static_argnums=(0, 1))


class JitBackend(JaxBackend):
    """Compiles each call as a whole, which takes less time than compiling its primitives."""

    def forward(self, call: Call) -> Any:
        # As constants, these would cost a compilation for each value.
        dtypes = {"low": call.dtype, "high": call.dtype, "seed": "i64"}
        traced: Dict[str, Any] = {
            name: np.array(value, self.dtype(dtypes[name]))
            for name, value in call.attrs.items()
            if name in dtypes
        }
        constants = tuple(item for item in call.attrs.items() if item[0] not in traced)
        return compiled(call.function, constants)(*call.inputs, **traced)

    def backward(self, call: Call, output_grads: Sequence[Any]) -> Sequence[Any]:
        function = compiled(call.function, tuple(call.attrs.items()))
        positions = tuple(call.differentiable)
        return list(compiled_pull_back(function, positions, call.inputs, output_grads))
