"""Checks that code above the op table keeps away from a tensor's array.

An interceptor sees only ops, so whatever read or wrote memory up there would pass unseen.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "glassgrad"
# The table, and the layers that run it.
BELOW = {"_core", "_kernels", "_graph", "_dispatch", "_table"}
# What leads from a tensor or a storage to its array, and from an array to a tensor.
ATTRIBUTES = {"_array", "array", "flat"}
FUNCTIONS = {"wrap", "share", "raw", "array_in", "as_tensor"}
# Backward carries bare arrays while nothing watches, and `debug` reads their forms.
CARRIERS = {"_engine": FUNCTIONS | {"array"}, "debug": {"raw"}}
# It replays the stream on the arrays themselves.
REPLAYS = PACKAGE / "_transforms" / "capture"


def breaches(source: str, layer: str) -> Iterator[tuple[int, str]]:
    allowed = CARRIERS.get(layer, set())
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and node.attr in ATTRIBUTES:
            of_a_tensor = node.attr == "_array" or ast.unparse(node.value).endswith("storage")
            if of_a_tensor and node.attr not in allowed:
                yield node.lineno, node.attr
        elif isinstance(node, ast.ImportFrom):
            if (node.module or "").startswith(("glassgrad._core", "glassgrad._graph")):
                names = {alias.name for alias in node.names} & FUNCTIONS
                yield from ((node.lineno, name) for name in names - allowed)


def main() -> int:
    found = [
        f"{path}:{line}: `{name}` reaches an array from above the table. Declare an op."
        for path in sorted(PACKAGE.rglob("*.py"))
        if (layer := path.relative_to(PACKAGE).parts[0]) not in BELOW and path.parent != REPLAYS
        for line, name in breaches(path.read_text("utf-8"), layer)
    ]
    print(*found, sep="\n", end="\n" if found else "")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
