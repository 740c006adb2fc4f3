"""Answers requests, whatever the kernel does short of dying."""

import errno
import functools
import os
from typing import Any, Dict, List, Optional, Sequence

from kerf.adapter.dynamo import keep_compiling
from kerf.adapter.failures import summary, summary_and_traceback, text_of
from kerf.adapter.streams import reopen_closed_streams
from kerf.adapter.target import Kernel
from kerf.adapter.wire import (
    KEPT_LINES,
    Connection,
    RawTensor,
    encode,
    encode_results,
    parse_request,
)
from kerf.backends.backend import WIDE_FLOATS, Call
from kerf.declaration import Unsupported

# The exit status by which kerf knows that the kernel has closed the connection.
LOST_CONNECTION = 117


class Plan:
    """How to answer a request's line, whatever numbers follow it."""

    def __init__(self, kernels: Sequence[Kernel], line: bytes) -> None:
        self.request = request = parse_request(line)
        self.kernel = kernels[request.kernel]
        self._differentiable = [i for i, x in enumerate(request.inputs) if x.dtype in WIDE_FLOATS]
        self._attrs: Optional[Dict[str, Any]] = None

    def answer(self, inputs: List[RawTensor], output_grads: List[RawTensor]) -> bytes:
        try:
            if not self.request.threads:
                return self._run(inputs, output_grads)
            usual = self.kernel.backend.use_threads(self.request.threads)
            try:
                return self._run(inputs, output_grads)
            finally:
                self.kernel.backend.use_threads(usual)
        except Unsupported as error:
            return encode({"status": "unsupported", "message": text_of(error)})
        except BaseException as error:  # SystemExit too
            self.kernel.backend.abort_if_broken(error)
            if self.kernel.backend.lacks_kernel(error):
                return encode({"status": "unsupported", "message": summary(error)})
            return encode({"status": "refused", "message": summary_and_traceback(error)})

    def _keywords(self) -> Dict[str, Any]:
        kernel, request = self.kernel, self.request
        attrs = kernel.parameters.accepted(request.attrs)
        if "dtype" not in attrs and kernel.parameters.wants_dtype(bool(request.inputs)):
            attrs["dtype"] = kernel.backend.dtype(request.dtype)
        if not request.inputs and "device" in kernel.parameters.keywords:
            attrs["device"] = kernel.backend.device
        return attrs

    def _run(self, inputs: List[RawTensor], output_grads: List[RawTensor]) -> bytes:
        backend = self.kernel.backend
        if self._attrs is None:
            self._attrs = self._keywords()
        keep_compiling()
        loaded = list(map(backend.load, inputs))
        function = self.kernel.function
        call = Call(function, self.request.dtype, loaded, self._attrs, self._differentiable)
        outputs: List[Optional[RawTensor]]
        if self.request.call == "backward":
            outputs = [None] * len(inputs)
            grads = backend.backward(call, list(map(backend.load, output_grads)))
            for i, grad in zip(self._differentiable, grads):
                outputs[i] = backend.dump(grad)
        else:
            results = backend.forward(call)
            several = isinstance(results, (tuple, list))
            outputs = list(map(backend.dump, results)) if several else [backend.dump(results)]
        changed = []
        if backend.has_mutable_tensors:
            for i, raw in enumerate(inputs):
                if backend.dump(loaded[i])[:3] != raw[:3]:
                    changed.append(i)
        return encode_results(outputs, changed)


def serve_calls(connection: Connection, kernels: Sequence[Kernel]) -> None:
    """Returns when kerf closes the connection."""
    server = os.getpid()
    plan_for = functools.lru_cache(maxsize=KEPT_LINES)(functools.partial(Plan, kernels))
    try:
        while True:
            plan = plan_for(connection.read_line())
            inputs = connection.read_tensors(plan.request.inputs)
            reply = plan.answer(inputs, connection.read_tensors(plan.request.output_grads))
            if os.getpid() != server:  # the kernel forked, and both sides returned
                os._exit(0)
            connection.write(reply)
            reopen_closed_streams()
    except (EOFError, ConnectionError):
        return
    except OSError as error:
        if error.errno == errno.EBADF:
            os._exit(LOST_CONNECTION)
        raise
