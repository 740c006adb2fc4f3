"""Answers requests, whatever the kernel does short of dying."""

import os
from typing import Any, List, Optional, Sequence, Tuple

from kerf.adapter.failures import summary, summary_and_traceback, text_of
from kerf.adapter.streams import reopen_closed_streams
from kerf.adapter.target import Kernel
from kerf.adapter.wire import Connection, Header, RawTensor, Request
from kerf.backends.backend import Call
from kerf.declaration import Unsupported

Reply = Tuple[Header, Sequence[Optional[RawTensor]]]


def prepare_call(kernel: Kernel, request: Request) -> Call:
    attrs = kernel.parameters.accepted(request.attrs)
    if "dtype" not in attrs and kernel.parameters.wants_dtype(bool(request.inputs)):
        attrs["dtype"] = kernel.backend.dtype(request.dtype)
    if not request.inputs and "device" in kernel.parameters.keywords:
        attrs["device"] = kernel.backend.device
    inputs = [kernel.backend.load(tensor) for tensor in request.inputs]
    differentiable = [i for i, tensor in enumerate(request.inputs) if tensor.dtype == request.dtype]
    return Call(kernel.function, request.dtype, inputs, attrs, differentiable)


def run_backward(kernel: Kernel, call: Call, request: Request) -> List[Optional[RawTensor]]:
    backend = kernel.backend
    grads = backend.backward(call, [backend.load(tensor) for tensor in request.output_grads])
    by_input = dict(zip(call.differentiable, grads))
    return [backend.dump(by_input[i]) if i in by_input else None for i in range(len(call.inputs))]


def run(kernel: Kernel, request: Request) -> Reply:
    backend = kernel.backend
    call = prepare_call(kernel, request)
    outputs: Sequence[Optional[RawTensor]]
    if request.call == "backward":
        outputs = run_backward(kernel, call, request)
    else:
        results: Any = backend.forward(call)
        several = isinstance(results, (tuple, list))
        outputs = [backend.dump(result) for result in (results if several else [results])]
    header: Header = {
        "status": "ok",
        "outputs": [None if tensor is None else tensor.header() for tensor in outputs],
    }
    if backend.has_mutable_tensors:
        header["changed_inputs"] = [
            i
            for i, tensor in enumerate(call.inputs)
            if backend.dump(tensor)[:3] != request.inputs[i][:3]
        ]
    return header, outputs


def answer(kernel: Kernel, request: Request) -> Reply:
    try:
        return run(kernel, request)
    except Unsupported as error:
        return {"status": "unsupported", "message": text_of(error)}, ()
    except BaseException as error:  # SystemExit too
        kernel.backend.abort_if_broken(error)
        if kernel.backend.lacks_kernel(error):
            return {"status": "unsupported", "message": summary(error)}, ()
        return {"status": "refused", "message": summary_and_traceback(error)}, ()


def serve_calls(connection: Connection, kernels: Sequence[Kernel]) -> None:
    """Returns when kerf closes the connection."""
    server = os.getpid()
    try:
        while True:
            request = connection.receive()
            reply = answer(kernels[request.kernel], request)
            if os.getpid() != server:  # the kernel forked, and both sides returned
                os._exit(0)
            connection.send(*reply)
            reopen_closed_streams()
    except (EOFError, ConnectionError):
        return
