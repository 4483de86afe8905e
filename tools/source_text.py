"""Pieces of Python source, for the code that is written from the table."""

from __future__ import annotations

import ast
import copy

from tools.table import Module


def indent(lines: list[str]) -> list[str]:
    return ["    " + line for line in lines]


def as_tuple(items: list[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


class Namespace:
    """Carries expressions from a table module over to its generated twin."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.imports: set[str] = set()
        self.classes: set[str] = set()

    def carry(self, expression: ast.expr, local_names: list[str]) -> str:
        bound = set(local_names)
        for part in ast.walk(expression):
            if isinstance(part, ast.arg):
                bound.add(part.arg)
            elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                bound.add(part.id)
        expression = copy.deepcopy(expression)
        for part in ast.walk(expression):
            if isinstance(part, ast.Name) and part.id not in bound:
                part.id = self._name_for(part.id)
        return ast.unparse(expression)

    def _name_for(self, name: str) -> str:
        if name in self.module.definitions:
            return f"table.{name}"
        if name in self.module.imports:
            statement = copy.copy(self.module.imports[name])
            statement.names = [
                a for a in statement.names if (a.asname or a.name.split(".")[0]) == name
            ]
            self.imports.add(ast.unparse(statement))
        return name
