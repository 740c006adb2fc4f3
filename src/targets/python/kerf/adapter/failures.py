"""Turns exceptions into the text of messages."""

import os
import traceback
from typing import List

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
# A RecursionError has a thousand frames, and some libraries' messages hold whole graphs.
MAX_FRAMES = 10
MAX_CHARACTERS = 2000


def text_of(error: BaseException) -> str:
    try:
        text = str(error).strip()
    except Exception:
        text = ""
    # A lone surrogate is not valid in JSON.
    return text[:MAX_CHARACTERS].encode("utf-8", "backslashreplace").decode()


def summary(error: BaseException) -> str:
    first_line = text_of(error).partition("\n")[0]
    return type(error).__name__ + (f": {first_line}" if first_line else "")


def foreign_frames(error: BaseException) -> List[traceback.FrameSummary]:
    return [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((PACKAGE_FOLDER, "<frozen importlib"))
    ]


def summary_and_traceback(error: BaseException) -> str:
    frames = foreign_frames(error)
    # Later paragraphs tend to be stack traces of the library's own, and advice on debugging.
    details = text_of(error).partition("\n\n")[0].partition("\n")[2]
    lines = [summary(error), details.expandtabs(2)]
    if frames:
        lines.append("Traceback (most recent call last):")
        lines += [entry.rstrip() for entry in traceback.format_list(frames[-MAX_FRAMES:])]
    return "\n".join(line for line in lines if line)
