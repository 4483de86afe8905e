"""The Python code in a Jupyter notebook."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

# The magics whose argument, or whose cell, is Python.
_RUN_PYTHON = "time|timeit|prun|capture|debug|memit|lprun"
_PYTHON_CELL = re.compile(rf"%%({_RUN_PYTHON}|python3?|(write)?file\s.*\.py)(\s|$)")
_ASSIGNED = r"[\w\s,.()\[\]]+=\s*"
_OPTIONS = r"(?:\s+-(?:[nrpfsTD]\s*\S+|\w+))*"
_PYTHON_LINE = re.compile(rf"(\s*(?:{_ASSIGNED})?)%(?:{_RUN_PYTHON}){_OPTIONS}\s+(\S.*)")
# IPython takes these without their `%` too.
_BARE = "pip|conda|cd|ls|pwd|cat|cp|mv|rm|mkdir|run|env|load_ext|matplotlib"
_COMMAND = re.compile(rf"\s*(?:(?:{_ASSIGNED})?[%!]|\?|[\w.*]+\?\??\s*$|(?:{_BARE})\s)")


class OtherLanguage(Exception):
    """A notebook or a cell holds no Python."""


def code_cells(data: bytes) -> Iterator[tuple[int, str]]:
    """Each code cell's number, counting all cells from 1, and its text."""
    try:
        notebook = json.loads(data)
        metadata = notebook.get("metadata", {})
        language = metadata.get("kernelspec", {}).get("language") or "python"
        if "python" not in language.lower():
            raise OtherLanguage(f"its language is {language}")
        sheets: list[Any] = notebook.get("worksheets", [notebook])  # Format 3 has those.
        for number, cell in enumerate((cell for sheet in sheets for cell in sheet["cells"]), 1):
            if cell["cell_type"] == "code":
                yield number, "".join(cell["input" if "input" in cell else "source"])
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON: {error}" if data else "it is empty") from None
    except (AttributeError, KeyError, TypeError):
        raise ValueError("it is not laid out as a notebook") from None


def parse_cell(text: str) -> tuple[ast.Module, int]:
    """The tree of a cell, and the number of IPython's own commands that are left out of it."""
    lines = re.split(r"\r\n|\r|\n", text)
    indent = next((line[: -len(line.lstrip())] for line in lines if line.strip()), "")
    lines = [line.removeprefix(indent) for line in lines]
    for index, line in enumerate(lines):
        if line.startswith("%%"):
            if not _PYTHON_CELL.match(line):
                raise OtherLanguage(f"it is a {line.split()[0]} cell")
            lines[index] = ""
        elif line.strip() and not line.startswith("#"):
            break
    # Only a line that Python rejects can be a command. Another may start with `%` in a string, say.
    left_out: set[int] = set()
    while True:
        try:
            return ast.parse("\n".join(lines)), len(left_out)
        except SyntaxError as error:
            index = min(error.lineno or 1, len(lines)) - 1
            if timed := _PYTHON_LINE.fullmatch(lines[index]):
                lines[index] = "".join(timed.groups())
            elif _COMMAND.match(lines[index]):
                _leave_out(lines, index)
                left_out.add(index)
            else:
                raise


def _leave_out(lines: list[str], index: int) -> None:
    """Put `pass` for the command that starts at `index`, so that every line keeps its number."""
    line = lines[index]
    lines[index] = line[: -len(line.lstrip())] + "pass"
    while line.endswith("\\") and index + 1 < len(lines):
        index += 1
        line, lines[index] = lines[index], ""
