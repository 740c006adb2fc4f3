"""Edits source by its tokens, since Python 3.6 cannot say where a node of its tree ends."""

import io
import itertools
import re
import tokenize
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

LAYOUT = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


class Token(NamedTuple):
    text: str
    start: int  # in the source
    end: int
    depth: int  # of the brackets around it


def tokens_of(source: str) -> List[Token]:
    starts = [0, *itertools.accumulate(map(len, source.splitlines(True)))]
    tokens, depth = [], 0
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type in LAYOUT or not token.string:
            continue
        bracket = token.string if token.type == tokenize.OP else ""
        depth -= bracket in (")", "]", "}")
        start, end = (starts[line - 1] + column for line, column in (token.start, token.end))
        tokens.append(Token(token.string, start, end, depth))
        depth += bracket in ("(", "[", "{")
    return tokens


def edited(source: str, edits: Sequence[Tuple[int, int, str]]) -> str:
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + source[end:]
    return source


def end_of(tokens: Sequence[Token], first: int, stops: Sequence[str]) -> int:
    """The first token after `first` that is one of `stops` at its depth, or closes its bracket."""
    depth = tokens[first].depth
    return next(
        i
        for i, token in enumerate(tokens)
        if i > first and (token.depth < depth or (token.depth == depth and token.text in stops))
    )


def without_annotations(source: str) -> str:
    """Of a function's parameters, result and variables, which would need imports."""
    tokens, edits = tokens_of(source), []
    for keyword in (i for i, token in enumerate(tokens) if token.text == "def"):
        for i in range(keyword, end_of(tokens, keyword, [":"])):
            if tokens[i].text == "->":
                edits.append((tokens[i - 1].end, tokens[end_of(tokens, i, [":"])].start, ""))
            elif tokens[i].text == ":" and tokens[i].depth == tokens[keyword].depth + 1:
                stop = end_of(tokens, i, [",", "="])
                default = tokens[stop].text == "="
                end = tokens[stop + 1].start if default else tokens[stop - 1].end
                edits.append((tokens[i].start, end, "=" * default))
    bare = edited(source, edits)
    return re.sub(r"(?m)^( +\w+): .+? = ", r"\1 = ", bare) if bare.startswith("def ") else bare


def lambdas_on_line(source: str, line: int) -> List[str]:
    tokens, found = tokens_of(source), []
    for i, token in enumerate(tokens):
        if token.text == "lambda" and source.count("\n", 0, token.start) + 1 == line:
            last = end_of(tokens, end_of(tokens, i, [":"]), [",", "\n", "for"]) - 1
            found.append(source[token.start : tokens[last].end])
    return found


def sole_expression(function: str) -> Optional[str]:
    """What a lambda or a function returns, if it does nothing else."""
    tokens = tokens_of(function)
    colon = end_of(tokens, 0, [":"])
    if tokens[0].text == "lambda":
        return function[tokens[colon + 1].start :]
    body = [t for t in tokens[colon + 1 :] if t.text != "\n" and not t.text.startswith('"""')]
    if tokens[0].text != "def" or body[0].text != "return":
        return None
    return function[body[1].start : body[-1].end]


def substituted(expression: str, values: Dict[str, str]) -> Optional[str]:
    """None if that is not safe. The key of `*args` is "*args"."""
    tokens, edits = tokens_of(f"({expression})"), []
    for before, token, after in zip(tokens, tokens[1:], tokens[2:]):
        # These have names of their own, or hide names in a string.
        if token.text in ("lambda", "for") or token.text.startswith(('f"', "f'")):
            return None
        if before.text == "." or after.text == "=":
            continue
        if f"*{token.text}" in values:
            if before.text != "*" or not values[f"*{token.text}"]:
                return None
            edits.append((before.start, token.end, values[f"*{token.text}"]))
        elif token.text in values:
            value = values[token.text]
            loose = after.text in (".", "**") and not value[0].isalpha()
            edits.append((token.start, token.end, f"({value})" if loose else value))
    return edited(f"({expression})", edits)[1:-1]
