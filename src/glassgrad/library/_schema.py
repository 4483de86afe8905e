"""The parameters of an operator, from a schema string or from a Python function."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from glassgrad._core.tensor import Tensor

_SCHEMA = re.compile(r"\s*([\w:.]*)\s*\((.*?)\)\s*->.+", re.DOTALL)
# A parameter ends at a comma that is outside brackets and quotes.
_PARAMETER = re.compile(r"""(?:\[[^\]]*\]|\([^)]*\)|"[^"]*"|'[^']*'|[^,])+""")


@dataclass(frozen=True)
class Schema:
    signature: inspect.Signature
    # The names of the parameters that the operator writes to.
    written: frozenset[str]

    def fits(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        """Whether the arguments bind, with tensors just where the schema has them."""
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError:
            return False
        return all(
            isinstance(value, list | tuple | None)
            or isinstance(value, Tensor)
            == ("Tensor" in str(self.signature.parameters[name].annotation))
            for name, value in bound.arguments.items()
        )


def split_name(qualified: str) -> tuple[str, str, str]:
    """The namespace, name and overload in `namespace::name.overload`."""
    match = re.fullmatch(r"(\w+)::(\w+)(?:\.(\w+))?", qualified)
    if match is None:
        raise ValueError(f'Expected a name of the form "namespace::name", but got "{qualified}".')
    return match[1], match[2], match[3] or "default"


def parse(text: str) -> tuple[str, Schema]:
    """The name, which may be empty, and the schema in `name(Tensor x, int k=1) -> Tensor`."""
    match = _SCHEMA.fullmatch(text)
    if match is None:
        raise ValueError(f'Expected a schema such as "(Tensor x) -> Tensor", but got "{text}".')
    parameters, written = [], set()
    kind: Any = Parameter.POSITIONAL_OR_KEYWORD
    for part in _PARAMETER.findall(match[2].strip()):
        declaration, _, default = map(str.strip, part.partition("="))
        if declaration == "*":
            kind = Parameter.KEYWORD_ONLY
            continue
        type_name, _, name = declaration.rpartition(" ")
        if not type_name:
            raise ValueError(f'"{declaration}" needs a type and a name, in the schema "{text}".')
        value = ast.literal_eval(default) if default else Parameter.empty
        parameters.append(Parameter(name, kind, default=value, annotation=type_name))
        if "!" in type_name:
            written.add(name)
    return match[1], Schema(inspect.Signature(parameters), frozenset(written))


def of_function(function: Callable[..., Any], mutates_args: str | Iterable[str]) -> Schema:
    signature = inspect.signature(function)
    for parameter in signature.parameters.values():
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            raise ValueError(f"A custom op cannot take varargs or varkwargs, but has {parameter}.")
    if mutates_args == "unknown":
        return Schema(signature, frozenset(signature.parameters))
    if isinstance(mutates_args, str):
        raise ValueError('mutates_args must be a sequence of parameter names, or "unknown".')
    written = frozenset(mutates_args)
    if strangers := sorted(written - signature.parameters.keys()):
        raise ValueError(f"{strangers} in mutates_args were not found in the op's signature.")
    return Schema(signature, written)
