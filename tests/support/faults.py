"""The planted faults, as reference/faulty/faults.json lists them."""

import json

from support.paths import ROOT

FAULTS = json.loads((ROOT / "reference/faulty/faults.json").read_text())
FOUNDING = [fault for fault in FAULTS if "founding" in fault]


def kernel_name(fault):
    return fault["kernel"]
