"""Writes an op's node class: what it saves, and its backward."""

from __future__ import annotations

import ast
import re

from tools.source_text import Namespace, as_tuple, indent
from tools.table import Declaration, Formula

BACKWARD = (
    "def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:"
)


class NodeWriter:
    def __init__(self, op: Declaration, namespace: Namespace) -> None:
        self.op, self.namespace = op, namespace
        self.record = f"table.{op.name}"
        self.class_name = op.node_name or ""
        if self.class_name in namespace.classes:
            self.class_name += f"_of_{op.name}"
        if op.node_name:
            namespace.classes.add(self.class_name)
        formulas = [*op.formulas.values(), *filter(None, (op.joint, op.fused))]
        asked = {name for formula in formulas for name in formula.parameters}
        tensors = [p.name for p in op.parameters if p.is_tensor]
        self.saved = [name for name in (*tensors, *op.outputs, *op.aux) if name in asked]
        plain = [p.name for p in op.parameters if not p.is_tensor]
        self.shapes = [f"{name}_shape" for name in tensors if f"{name}_shape" in asked - {*plain}]
        self.arguments = plain if op.view else plain + self.shapes
        self.gradients = [name for name in op.outputs if f"grad_{name}" in asked]
        given = {*self.saved, *self.arguments, *self.shapes, "grad", "ops", "wanted", "needs"}
        self.reads_strides = bool(op.view) and "self_strides" in asked
        given |= {"self_strides"} if op.view else set()
        if unknown := asked - given - {f"grad_{name}" for name in self.gradients}:
            raise op.error(f"a formula asks for `{unknown.pop()}`, which the op does not have")
        self.declared: set[str] = set()
        self.on_tensors = op.literal("on_tensors", False)

    def readers(self, name: str) -> list[str]:
        """The operands whose gradients read the saved value `name`; empty if all do."""
        op = self.op
        readers = [
            operand for operand, formula in op.formulas.items() if name in formula.parameters
        ]
        readers = list(op.read_for.get(name, readers))
        return [] if len(readers) == len(op.differentiable) else readers

    def source(self, name: str) -> int | None:
        op = self.op
        if name in op.differentiable:
            return op.differentiable.index(name)
        if name in (self.gradients or op.outputs[:1]):
            return ~op.outputs.index(name)
        return None

    def lines(self) -> list[str]:
        op = self.op
        lines = [f'"""The backward of `{op.name}`."""', f"_op = {self.record}"]
        if op.view:
            lines.append(f"_kind = {op.view}")
        if self.saved:
            lines.append(f"_sources = {tuple((name, self.source(name)) for name in self.saved)!r}")
        if self.arguments:
            lines.append(f"_argument_names = {tuple(self.arguments)!r}")
        if self.on_tensors:
            lines.append("_on_tensors = True")
        lines += [BACKWARD, *indent(self.backward())]
        lines = [
            f"class {self.class_name}({'ViewNode' if op.view else 'SavingNode'}):",
            *indent(lines),
        ]
        if self.class_name != op.node_name:
            lines.append(f'{self.class_name}.__name__ = "{op.node_name}"')
        if twin := op.literal("with_number", None):
            doc = '"""The same, under the name that it has when the last operand is a number."""'
            lines += [f"class {twin}({self.class_name}):", *indent([doc])]
        return lines

    def call(self, formula: Formula) -> str:
        if isinstance(formula.expression, ast.Lambda):
            return self.namespace.carry(formula.expression.body, formula.parameters)
        return f"{self.namespace.carry(formula.expression, [])}({', '.join(formula.parameters)})"

    def unpacking(self, names: list[str]) -> list[str]:
        """Read each saved value, unless no gradient that is wanted needs it."""
        lines = []
        for name in (name for name in self.saved if name in names):
            value = f"unpack(node, {self.saved.index(name)})"
            readers = [f"wanted[{self.op.differentiable.index(o)}]" for o in self.readers(name)]
            value += f" if {' or '.join(readers)} else None" if readers else ""
            lines.append(f"{name}{'' if name in self.declared else ': Any'} = {value}")
            self.declared.add(name)
        return lines

    def backward(self) -> list[str]:
        op = self.op
        if op.view == "SELECTS":
            return ["return (node._region(grad),)"]
        lines = []
        if self.arguments:
            lines.append(f"{as_tuple(self.arguments)} = node._args")
        if op.view and self.shapes:
            lines.append("self_shape = node._input_shape")
        if self.reads_strides:
            steps = "[step // node._dtype.itemsize for step in node._input_strides]"
            lines.append(f"self_strides = tuple({steps})")
        shortcut = self.as_kernels()
        if op.fused:
            if "needs" in op.fused.parameters:
                shortcut.append("needs = [edge is not None for edge in wanted]")
            shortcut += self.unpacking(op.fused.parameters)
            shortcut += [f"fused: Any = {self.call(op.fused)}", "return tuple(fused)"]
            shortcut = ["if ops.first_order:", *indent(shortcut)]
        formulas = shortcut + self.applying_formulas()
        used = set(re.findall(r"\w+", " ".join(formulas)))
        lines += [
            f"grad_{name} = grad[{op.outputs.index(name)}]"
            for name in self.gradients
            if f"grad_{name}" in used
        ]
        return lines + formulas

    def as_kernels(self) -> list[str]:
        """On the CPU, each formula of an elementwise op is one kernel."""
        op, gradients = self.op, []
        if not op.elementwise or not op.formulas or self.on_tensors:
            return []
        if op.fused or self.shapes or op.aux:
            raise op.error("an elementwise op's formulas take only its arguments and result")
        for position, formula in enumerate(op.formulas.values()):
            given = [
                f"unpack(node, {self.saved.index(name)})" if name in self.saved else name
                for name in formula.parameters
                if name != "ops"
            ]
            gradient = f"{self.record}.gradients[{position}]({', '.join(given)})"
            if self.call(formula) == "grad":
                gradient = "grad"
            elif len(op.formulas) > 1:
                gradient += f" if wanted[{position}] else None"
            gradients.append(gradient)
        if set(gradients) == {"grad"}:
            return []
        return ["if ops is HOST_OPS:", f"    return {as_tuple(gradients)}"]

    def applying_formulas(self) -> list[str]:
        op = self.op
        if op.joint:
            return [*self.unpacking(op.joint.parameters), f"return {self.call(op.joint)}"]
        if len(op.formulas) == 1:
            ((name, formula),) = op.formulas.items()
            gradient = self.call(formula)
            result = gradient if op.by_name[name].is_sequence else f"({gradient},)"
            return [*self.unpacking(formula.parameters), f"return {result}"]
        return self.each_formula()

    def each_formula(self) -> list[str]:
        op, results = self.op, []
        lines = self.unpacking([name for f in op.formulas.values() for name in f.parameters])
        positions = {name: i for i, name in enumerate(op.formulas)}
        for name, formula in op.formulas.items():
            if op.by_name[name].is_sequence:
                raise op.error("with a sequence among several operands, use `joint`")
            lines.append(
                f"to_{name} = ({self.call(formula)}) if wanted[{positions[name]}] else None"
            )
            results.append(f"to_{name}")
        return [*lines, f"return {', '.join(results)}"]
