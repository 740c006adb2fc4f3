"""Loads the target, and answers each request of src/export/script_program.cpp with a program."""

import json
import os
from typing import Any, Dict

from kerf.adapter.failures import summary, text_of
from kerf.adapter.main import ENVIRONMENT, explain, load_target, parse_arguments
from kerf.adapter.streams import take_connection
from kerf.adapter.target import Kernel, SetupError, Target
from kerf.checking import SERVING_VARIABLE
from kerf.export.program import Program


def find_kernel(target: Target, request: Dict[str, Any]) -> Kernel:
    found = [
        kernel
        for kernel in target.kernels
        if (kernel.name or kernel.op) == request["kernel"] and request["dtype"] in kernel.dtypes
    ]
    # A declaration may spell its op and dtypes otherwise than kerf does.
    found = found or [kernel for kernel in target.kernels if kernel.name == request["kernel"]]
    exact = [kernel for kernel in found if kernel.op == request["op"]] or found
    if len(exact) != 1:
        raise SetupError("several kernels have its name; give it one of its own")
    return exact[0]


def main() -> None:
    arguments = parse_arguments()
    connection = take_connection()
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    os.environ[SERVING_VARIABLE] = "1"
    try:
        target = load_target(arguments)
    except BaseException as error:  # a script may call sys.exit when it is imported
        connection.send({"error": explain(error, arguments.target)})
        os._exit(2)
    while True:
        try:
            request = json.loads(connection.read_line().decode())
        except EOFError:
            os._exit(0)
        try:
            kernel = find_kernel(target, request)
            source = Program(request, kernel, arguments.target).text().encode()
        except Exception as error:
            connection.send(
                {"error": (text_of if isinstance(error, SetupError) else summary)(error)}
            )
        else:
            connection.send({"bytes": len(source)})
            connection.write(source)
