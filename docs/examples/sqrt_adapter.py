"""The smallest adapter: kerf fuzz 'exec:python3 docs/examples/sqrt_adapter.py'"""

import json
import math
import sys
from array import array


def send(header, payload=b""):
    sys.stdout.buffer.write(json.dumps(header).encode() + b"\n" + payload)
    sys.stdout.buffer.flush()


send({"kerf_protocol": 1, "version": "1.0", "kernels": [{"op": "sqrt", "dtypes": ["f32"]}]})
for line in sys.stdin.buffer:
    (tensor,) = json.loads(line)["inputs"]
    x = array("f", sys.stdin.buffer.read(tensor["bytes"]))
    y = array("f", [math.sqrt(value) if value >= 0 else math.nan for value in x]).tobytes()
    output = {"dtype": "f32", "shape": tensor["shape"], "bytes": len(y)}
    send({"status": "ok", "outputs": [output]}, y)
