"""Messages: a line of JSON, then the bytes of its tensors."""

import json
import os
from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

PROTOCOL_VERSION = 1

Header = Dict[str, Any]


class RawTensor(NamedTuple):
    dtype: str
    shape: List[int]
    data: bytes  # row-major, whatever the strides
    strides: Optional[List[int]] = None  # that the kernel should see, in elements

    def span(self) -> Tuple[int, int]:
        """The elements of memory that its strides cover, and where among them the first lies."""
        reaches = [(size - 1) * step for size, step in zip(self.shape, self.strides or ())]
        return 1 + sum(map(abs, reaches)), -sum(reach for reach in reaches if reach < 0)

    def header(self) -> Header:
        return {"dtype": self.dtype, "shape": self.shape, "bytes": len(self.data)}


class Request(NamedTuple):
    call: str
    kernel: int
    dtype: str
    attrs: Dict[str, Any]
    inputs: List[RawTensor]
    output_grads: List[RawTensor]


class Connection:
    def __init__(self, read_fd: int, write_fd: int) -> None:
        self.read_fd = read_fd
        self.write_fd = write_fd
        self._reader = os.fdopen(read_fd, "rb", closefd=False)

    def close(self) -> None:
        for fd in {self.read_fd, self.write_fd}:
            os.close(fd)

    def send(self, header: Header, tensors: Iterable[Optional[RawTensor]] = ()) -> None:
        parts = [json.dumps(header).encode(), b"\n"]
        parts += [tensor.data for tensor in tensors if tensor is not None]
        unsent = memoryview(b"".join(parts))
        while unsent:
            unsent = unsent[os.write(self.write_fd, unsent) :]

    def receive(self) -> Request:
        """Raises EOFError once kerf has closed its end."""
        line = self._reader.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        header = json.loads(line)
        return Request(
            call=header["call"],
            kernel=header["kernel"],
            dtype=header["dtype"],
            attrs={
                name: float(value) if value in ("inf", "-inf", "nan") else value
                for name, value in (header.get("attrs") or {}).items()
            },
            inputs=self._read_tensors(header["inputs"]),
            output_grads=self._read_tensors(header.get("output_grads", [])),
        )

    def _read_tensors(self, headers: Sequence[Header]) -> List[RawTensor]:
        tensors = []
        for header in headers:
            data = self._reader.read(header["bytes"])
            if len(data) < header["bytes"]:
                raise EOFError
            tensors.append(RawTensor(header["dtype"], header["shape"], data, header.get("strides")))
        return tensors
