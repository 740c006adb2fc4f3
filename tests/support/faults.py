"""The planted faults, as the JSON files beside them list them."""

import json

from support.paths import ROOT

FAULTS = [
    fault
    for listing in sorted((ROOT / "reference/faulty").glob("*.json"))
    for fault in json.loads(listing.read_text())
]
FOUNDING = [fault for fault in FAULTS if "founding" in fault]


def kernel_name(fault):
    return fault["kernel"]
