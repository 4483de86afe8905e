"""Writes each op's function and in-place form, after its node class."""

from __future__ import annotations

import ast
import functools
import itertools
import re
from pathlib import Path

from tools.node_classes import NodeWriter
from tools.source_text import Namespace, as_tuple, indent
from tools.table import PACKAGE, Declaration, Parameter, declarations

IMPORTS = """\
from __future__ import annotations
from collections.abc import Sequence
from sys import _getframe
from typing import Any, cast
from weakref import ref
from numpy import ndarray
from glassgrad._core.clock import next_rank
from glassgrad._core.devices import NUMPY
from glassgrad._core.sites import IN_LIBRARY, library_site
from glassgrad._core.storage import Storage
from glassgrad._core.dtypes import F32, F64
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, allocate, share, wrap
from glassgrad._core.types import Number
from glassgrad._graph.journal import Journal
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import BROADCASTS, REARRANGES, REINTERPRETS, RESHAPES, SELECTS, Ops
from glassgrad._graph.saved import OPERAND_TYPES, SavingNode, save
from glassgrad._graph.views import ViewNode, edge_of
from glassgrad._dispatch.arguments import as_number, require_tensors
from glassgrad._dispatch.exports import bind, with_numpy_spellings
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.namespaces import HOST_OPS
from glassgrad._core.overriding import call_again, declined, missed_override
from glassgrad._dispatch.runtime import attach, attach_several, compute, create
from glassgrad._dispatch.runtime import inspect_node, needs_plan, wrap_all
from glassgrad._dispatch.views import as_view, make_alias, make_view
from glassgrad._dispatch.writing import apply_inplace, detour, overwrite, run_assignment
"""
# Names that the generated code uses, which a parameter would shadow.
RESERVED = {
    "state",
    "node",
    "plan",
    "args",
    "arrays",
    "table",
    "wanted",
    "needs",
    "unpack",
    "ops",
    "out",
    "code",
    "frame",
    "storage",
    "journal",
}
# `wrap`, and for elementwise ops `attach`, written out: each call would add a twentieth to an op.
WRAPPING = """\
{result} = allocate(Tensor)
{result}._storage = storage = Storage()
{result}._array = storage.array = array
{result}._edge = {result}._view = {result}._grad = {result}._extra = None"""
ATTACHING = """\
frame = _getframe(1)
while (ours := IN_LIBRARY[(code := frame.f_code).co_filename]) and frame.f_back is not None:
    frame = frame.f_back
node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
node._edges = {edges}
node._rank = next_rank()
node._shape = array.shape
node._dtype = array.dtype
node._plain = True
{result}._edge = node
if {has_plan}(node._dtype is not F32 and node._dtype is not F64):
    needs_plan(node, {result}, {plan})"""


class OpWriter:
    def __init__(self, op: Declaration, namespace: Namespace) -> None:
        if clash := RESERVED.intersection([*op.by_name, *op.outputs, *op.aux]):
            raise op.error(f"the generated code needs the name `{clash.pop()}`")
        self.op, self.namespace = op, namespace
        self.node = NodeWriter(op, namespace)
        self.record = self.node.record
        self.is_written_out = op.elementwise and len(op.outputs) + len(op.aux) == 1
        self.args = as_tuple([self.outer(p.name) for p in op.parameters])

    def outer(self, name: str) -> str:
        """The name of a value in the generated function."""
        return "input" if name == "self" else name

    def lines(self) -> list[str]:
        op = self.op
        lines = self.node.lines() if op.node_name else []
        lines += self.function()
        if operators := op.literal("operators", ()):
            lines += self.operator(operators)
        if op.literal("inplace", False):
            rest = as_tuple([p.name for p in op.parameters[1:]])
            first = self.outer(op.parameters[0].name)
            lines += [
                f"def {op.name}_({self.signature(first_is_tensor=True)}) -> Tensor:",
                f'    """The in-place form of `{op.name}`."""',
                f"    return apply_inplace({self.record}, {first}, {rest})",
            ]
        lines.append(
            f"{self.record}.bind({op.name}{', ' + self.node.class_name if op.node_name else ''})"
        )
        if op.is_method:
            lines.append(f"bind({op.name}, {', '.join(map(repr, op.names))})")
        if op.literal("inplace", False) and op.is_method:
            lines.append(f"bind({op.name}_, {', '.join(repr(name + '_') for name in op.names)})")
        return lines

    def signature(self, first_is_tensor: bool = False) -> str:
        def declare(parameter: Parameter, takes_numbers: bool) -> str:
            if parameter.is_tensor:
                note = re.sub(
                    "Array", "Tensor | Number" if takes_numbers else "Tensor", parameter.note
                )
                note = re.sub("Index|Mask", "Tensor", note)
            else:
                note = self.namespace.carry(parameter.annotation, [])
            default = parameter.default and f" = {self.namespace.carry(parameter.default, [])}"
            return f"{self.outer(parameter.name)}: {note}{default or ''}"

        several = sum(p.is_operand for p in self.op.parameters) > 1
        numeric, assigns = self.op.elementwise and several, "node_class" in self.op.by_name
        return ", ".join(
            declare(p, (numeric and not (first_is_tensor and i == 0)) or (assigns and i == 1))
            for i, p in enumerate(self.op.parameters)
        )

    @property
    def returns(self) -> str:
        op = self.op
        if op.returns_nothing:
            return "None"
        count = len(op.outputs) + len(op.aux)
        return "Tensor" if count == 1 else f"tuple[{', '.join(['Tensor'] * count)}]"

    def head(self, extra: str) -> list[str]:
        op = self.op
        lines = ["@with_numpy_spellings"] if op.is_public and "dim" in op.by_name else []
        lines.append(f"def {op.name}({self.signature()}{extra}) -> {self.returns}:")
        if doc := ast.get_docstring(op.body):
            doc = doc.replace("\\", "\\\\").replace("\n", "\n    ")
            lines.append(f'    """{doc}{chr(10) + "    " if chr(10) in doc else ""}"""')
        return [*lines, "    state = local.state"]

    def function(self) -> list[str]:
        op = self.op
        lines = self.number_check()
        for name in (p.name for p in op.parameters if p.is_number and not op.view):
            lines += [f"if isinstance({name}, Tensor):", f"    {name} = as_number({name})"]
        if op.is_public:
            lines += [
                "if state.interceptors or out is not None:",
                *self.handing_over(f"detour({self.record}, {self.args}, out)"),
            ]
        else:
            lines += [
                "if state.interceptors:",
                *self.handing_over(f"divert({self.record}, {self.args})"),
            ]
        return self.head(", *, out: Any = None" if op.is_public else "") + indent(
            lines + self.running()
        )

    def running(self) -> list[str]:
        """What the function does when no interceptor takes the call."""
        op = self.op
        if op.view:
            return self.viewing()
        if op.returns_nothing:
            runner = "overwrite" if op.writes else "compute"
            runner = "run_assignment" if "node_class" in op.by_name else runner
            return [f"{runner}({self.record}, {self.args}, state)"]
        if not any(p.is_tensor for p in op.parameters):
            return [f"return create({self.record}, {self.args}, state)"]
        several = len(op.outputs) + len(op.aux) > 1
        computed = "arrays" if several else "array"
        general = [f"plan, {computed} = compute({self.record}, {self.args}, state)"]
        if op.is_public:
            general = [
                "try:",
                *indent(general),
                "except TypeError:",
                f"    if not missed_override({self.args}, {{}}):",
                "        raise",
                f"    return cast({self.returns}, call_again({op.name}, *{self.args}))",
            ]
        lines = [
            "plan = None",
            f"{computed} = {self.record}.launch({', '.join(map(self.outer, op.by_name))})",
            f"if {computed} is None:",
            *indent(general),
        ]
        return lines + self.finishing(several)

    def finishing(self, several: bool, is_operator: bool = False) -> list[str]:
        """From the computed arrays to the tensors, with a node if one is needed."""
        lines, result = [], self.op.outputs[0]
        if self.op.node_name:
            lines = ["if state.recording:", *indent(self.recording(several, is_operator))]
        if several:
            return [*lines, f"results: {self.returns} = wrap_all(arrays)", "return results"]
        wrapping = WRAPPING.format(result=result).splitlines()
        return [
            *(wrapping + lines if self.is_written_out else lines + wrapping),
            "if state.inference:",
            "    storage.inference = storage.needs_opening = True",
            f"return {result}",
        ]

    def viewing(self) -> list[str]:
        """A view of a NumPy array is taken here: by the body's expression, if it is but one."""
        op, names = self.op, [p.name for p in self.op.parameters]
        rest, last = as_tuple(names[1:]), op.body.body[-1]
        array = f"{self.record}.body(NUMPY, {', '.join(names)})"
        is_short = len(op.body.body) == 1 + bool(ast.get_docstring(op.body))
        if is_short and isinstance(last, ast.Return) and last.value is not None:
            expression = self.namespace.carry(last.value, names)
            array = array if re.search(r"\bxp\b", expression) else expression
        if op.view == "DETACHES":
            usual = f"share({array}, input._storage)"
            other = f"make_alias({self.record}, input, {rest})"
        else:
            usual = f"as_view({array}, {self.record}, input, {rest}, state)"
            other = f"make_view({self.record}, input, {rest}, state)"
        return [
            "if isinstance(input, Tensor) and type(self := input._array) is ndarray:",
            f"    return {usual}",
            f"return {other}",
        ]

    def operator(self, names: tuple[str, ...]) -> list[str]:
        """The usual case again, since one more call would add a tenth to a small op."""
        launch = f"{self.record}.launch(input, other)"
        general = f"{self.op.name}(input, other)"
        lines = [
            "state = local.state",
            f"if state.interceptors or (array := {launch}) is None:",
            "    if not isinstance(other, OPERAND_TYPES):",
            f"        return declined({names[0]!r}, input, other)",
            f"    return {general}",
            *self.finishing(several=False, is_operator=True),
        ]
        head = f"def {names[0]}({self.signature(first_is_tensor=True)}) -> Tensor:"
        return [head, *indent(lines), f"bind({names[0]}, {', '.join(map(repr, names))})"]

    def handing_over(self, call: str) -> list[str]:
        """Return what `call` does, giving it a type at no cost."""
        if self.op.returns_nothing:
            return indent([call, "return"])
        return indent([f"diverted: {self.returns} = {call}", "return diverted"])

    def number_check(self) -> list[str]:
        """`numbers=` lists the only operands that may be Python numbers. One must be a tensor."""
        allowed = self.op.literal("numbers", None)
        if allowed is None:
            return []
        operands = [p.name for p in self.op.parameters if p.is_operand]
        required = [self.outer(name) for name in operands if name not in allowed]
        names = required or [self.outer(name) for name in operands]
        test = (" and " if required else " or ").join(f"isinstance({n}, Tensor)" for n in names)
        given = ", ".join(f"{name}={name}" for name in names)
        return [f"if not ({test}):", f"    require_tensors({self.op.name!r}, {given})"]

    def edge(self, value: str, is_tensor: bool = False) -> str:
        """`edge_of`, which is called only for a view."""
        edge = f"{value}._edge if {value}._view is None else edge_of({value})"
        return edge if is_tensor else f"({edge}) if isinstance({value}, Tensor) else None"

    def recording(self, several: bool, is_operator: bool) -> list[str]:
        op = self.op
        lines, edges, tests = [], [], []
        for name in op.differentiable:
            if op.by_name[name].is_sequence:
                each = self.edge("each")
                lines.append(f"{name}_edges = [{each} for each in {self.outer(name)}]")
                lines.append(f"{name}_edge = any({name}_edges)")
                edges.append(f"*{name}_edges")
            else:
                edge = self.edge(self.outer(name), is_operator and name == "self")
                lines.append(f"{name}_edge = {edge}")
                edges.append(f"{name}_edge")
            tests.append(f"{name}_edge")
        body = [f"node = {self.node.class_name}()"]
        if twin := op.literal("with_number", None):
            body[0] += f" if isinstance({op.parameters[-1].name}, Tensor) else {twin}()"
        count = len(op.outputs)
        if self.node.gradients:
            positions = as_tuple([str(op.outputs.index(name)) for name in self.node.gradients])
            arguments = f"node, {as_tuple(edges)}, arrays[:{count}], plan, {positions}"
            body.append(f"{as_tuple(list(op.outputs))} = attach_several({arguments})")
        elif self.is_written_out:
            body += ATTACHING.format(
                result=op.outputs[0],
                edges=as_tuple(edges),
                plan=None if is_operator else "plan",
                has_plan="" if is_operator else "plan is not None or ",
            ).splitlines()
            if op.outputs[0] in self.node.saved:
                body.append("storage.journal = journal = Journal()")
            if not self.node.saved:
                body.append("node._saved = ()")
        else:
            plan = None if is_operator else "plan"
            first = "arrays[0]" if several else "array"
            body.append(f"{op.outputs[0]} = attach(node, {as_tuple(edges)}, {first}, {plan})")
            body += [f"{name} = wrap(arrays[{i}])" for i, name in enumerate(op.outputs) if i]
        body += [f"{name} = wrap(arrays[{i}])" for i, name in enumerate(op.aux, count)]
        if self.node.saved:
            body.append(
                f"node._saved = {as_tuple([self.saving(name) for name in self.node.saved])}"
            )
        if self.node.arguments:
            body.append(
                f"node._args = {as_tuple([self.argument(name) for name in self.node.arguments])}"
            )
        if self.node.on_tensors:
            body.append("node._plain = False")
        outputs = op.outputs[0] if count == 1 else as_tuple(list(op.outputs))
        results = as_tuple([*op.outputs, *op.aux]) if op.aux else outputs
        body += [
            "if state.invalid or state.recorders:",
            f"    inspect_node(node, {self.args}, {outputs}, state)",
        ]
        return [*lines, f"if {' or '.join(tests)}:", *indent([*body, f"return {results}"])]

    def saving(self, name: str) -> str:
        op = self.op
        if name in op.by_name and op.by_name[name].is_sequence:
            kept = f"[save(each) for each in {self.outer(name)}]"
        elif self.is_written_out and name in op.outputs:
            kept = f"(array, journal, 0, storage, 0, ref({name}))"  # `save`, of a new tensor
        else:
            kept = f"save({self.outer(name)})"
        readers = " or ".join(f"{operand}_edge" for operand in self.node.readers(name))
        return f"{kept} if {readers} else None" if readers else kept

    def argument(self, name: str) -> str:
        if name not in self.node.shapes:
            return name
        parameter = self.op.by_name[name.removesuffix("_shape")]
        value = self.outer(parameter.name)
        if parameter.is_sequence:
            return f"[each._array.shape for each in {value}]"
        if "None" in parameter.note or self.op.elementwise:
            return f"{value}._array.shape if isinstance({value}, Tensor) else ()"
        return f"{value}._array.shape"


@functools.cache
def files() -> dict[Path, str]:
    written = {}
    for name, ops in itertools.groupby(declarations(), lambda op: op.module.name):
        topic = name.rpartition(".")[2]
        group = list(ops)
        namespace = Namespace(group[0].module)
        body = [line for op in group for line in OpWriter(op, namespace).lines()]
        head = [
            f'"""Written by `python -m tools.generate` from `_table/{topic}.py`: edit that."""',
            IMPORTS + f"from glassgrad._table import {topic} as table",
            *sorted(namespace.imports),
        ]
        written[PACKAGE / "_table" / "generated" / f"{topic}.py"] = "\n".join(head + body) + "\n"
    return written
