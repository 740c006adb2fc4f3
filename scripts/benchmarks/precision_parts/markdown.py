"""Markdown in which foreign text stays text."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote


def plain(text: str) -> str:
    # An underscore inside a word marks nothing, nor does a sign between spaces.
    marks = r"[\\`\[\]|~$@]|<(?! )|&(?=\S*;)|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|^[#>+*-]"
    return re.sub(marks, r"\\\g<0>", " ".join(text.split()))


def link(label: str, address: str) -> str:
    if not address.startswith(("https://", "http://")):
        return plain(address)
    return f"[{label}]({quote(address, safe=':/?#&=%+,;@')})"


def block(text: str, language: str = "") -> str:
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}{language}\n{text}\n{fence}"


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(heads), *lines[1:]])


def page(parts: Iterable[str]) -> str:
    return "\n\n".join(part for part in parts if part) + "\n"
