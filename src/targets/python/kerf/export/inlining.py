"""Puts arguments into a function of one expression, so that a program reads as the library call."""

import ast
import inspect
import textwrap
from typing import Any, Dict, List, NamedTuple, Optional

# These have names of their own, or names that Python before 3.8 places wrongly.
OPAQUE = (ast.Lambda, ast.comprehension, ast.JoinedStr)


class Returned(NamedTuple):
    """An expression, with positions that hold in its text."""

    text: str
    nodes: List[ast.AST]


def sole_expression(function: Any) -> Optional[Returned]:
    """What the function returns, if it does nothing else."""
    source = textwrap.dedent(inspect.getsource(function))
    definition: Any = ast.parse(source).body[0]
    first = definition.body[bool(function.__doc__)]
    if definition.decorator_list or not isinstance(first, ast.Return):
        return None
    statement = "\n".join(source.splitlines()[first.lineno - 1 :])
    text = statement[first.col_offset + len("return ") :]
    nodes = list(ast.walk(ast.parse(text, mode="eval")))
    return None if any(isinstance(node, OPAQUE) for node in nodes) else Returned(text, nodes)


def substituted(expression: Returned, values: Dict[str, str]) -> Optional[str]:
    """None if that is not safe. The key of `*args` is "*args"."""
    parents = {child: node for node in expression.nodes for child in ast.iter_child_nodes(node)}
    names = [node for node in expression.nodes if isinstance(node, ast.Name)]
    lines = expression.text.encode().splitlines()  # columns count bytes
    # From the end, so that the positions still to come hold.
    for name in sorted(names, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        parent, start, value = parents[name], name.col_offset, values.get(name.id, name.id)
        if f"*{name.id}" in values:
            value = values[f"*{name.id}"]
            if not value or not isinstance(parent, ast.Starred):
                return None
            start = parent.col_offset
        is_power = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Pow)
        if (is_power or isinstance(parent, ast.Attribute)) and not value[0].isalpha():
            value = f"({value})"
        line = lines[name.lineno - 1]
        rest = line[name.col_offset + len(name.id) :]
        lines[name.lineno - 1] = line[:start] + value.encode() + rest
    return b"\n".join(lines).decode()
