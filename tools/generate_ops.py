"""Writes each op's function, in-place form and node class."""

from __future__ import annotations

import ast
import copy
import functools
import itertools
import re
from pathlib import Path

from tools.table import PACKAGE, Declaration, Formula, Module, Parameter, declarations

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
BACKWARD = (
    "def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:"
)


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


class OpWriter:
    def __init__(self, op: Declaration, namespace: Namespace) -> None:
        self.op, self.namespace = op, namespace
        self.record = f"table.{op.name}"
        self.class_name = op.node_name or ""
        if self.class_name in namespace.classes:
            self.class_name += f"_of_{op.name}"
        if op.node_name:
            namespace.classes.add(self.class_name)
        if clash := RESERVED.intersection([*op.by_name, *op.outputs, *op.aux]):
            raise op.error(f"the generated code needs the name `{clash.pop()}`")
        self.formulas = [*op.formulas.values(), *filter(None, (op.joint, op.fused))]
        asked = {name for formula in self.formulas for name in formula.parameters}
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
        self.is_written_out = op.elementwise and len(op.outputs) + len(op.aux) == 1
        self.args = as_tuple([self.outer(p.name) for p in op.parameters])

    def outer(self, name: str) -> str:
        """The name of a value in the generated function."""
        return "input" if name == "self" else name

    def lines(self) -> list[str]:
        op = self.op
        lines = self.node_class() if op.node_name else []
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
            f"{self.record}.bind({op.name}{', ' + self.class_name if op.node_name else ''})"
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
        body = [f"node = {self.class_name}()"]
        if twin := op.literal("with_number", None):
            body[0] += f" if isinstance({op.parameters[-1].name}, Tensor) else {twin}()"
        count = len(op.outputs)
        if self.gradients:
            positions = as_tuple([str(op.outputs.index(name)) for name in self.gradients])
            arguments = f"node, {as_tuple(edges)}, arrays[:{count}], plan, {positions}"
            body.append(f"{as_tuple(list(op.outputs))} = attach_several({arguments})")
        elif self.is_written_out:
            body += ATTACHING.format(
                result=op.outputs[0],
                edges=as_tuple(edges),
                plan=None if is_operator else "plan",
                has_plan="" if is_operator else "plan is not None or ",
            ).splitlines()
            if op.outputs[0] in self.saved:
                body.append("storage.journal = journal = Journal()")
            if not self.saved:
                body.append("node._saved = ()")
        else:
            plan = None if is_operator else "plan"
            first = "arrays[0]" if several else "array"
            body.append(f"{op.outputs[0]} = attach(node, {as_tuple(edges)}, {first}, {plan})")
            body += [f"{name} = wrap(arrays[{i}])" for i, name in enumerate(op.outputs) if i]
        body += [f"{name} = wrap(arrays[{i}])" for i, name in enumerate(op.aux, count)]
        if self.saved:
            body.append(f"node._saved = {as_tuple([self.saving(name) for name in self.saved])}")
        if self.arguments:
            body.append(
                f"node._args = {as_tuple([self.argument(name) for name in self.arguments])}"
            )
        if self.on_tensors:
            body.append("node._plain = False")
        outputs = op.outputs[0] if count == 1 else as_tuple(list(op.outputs))
        results = as_tuple([*op.outputs, *op.aux]) if op.aux else outputs
        body += [
            "if state.invalid or state.recorders:",
            f"    inspect_node(node, {self.args}, {outputs}, state)",
        ]
        return [*lines, f"if {' or '.join(tests)}:", *indent([*body, f"return {results}"])]

    def readers(self, name: str) -> list[str]:
        """The operands whose gradients read the saved value `name`; empty if all do."""
        op = self.op
        readers = [
            operand for operand, formula in op.formulas.items() if name in formula.parameters
        ]
        readers = list(op.read_for.get(name, readers))
        return [] if len(readers) == len(op.differentiable) else readers

    def saving(self, name: str) -> str:
        op = self.op
        if name in op.by_name and op.by_name[name].is_sequence:
            kept = f"[save(each) for each in {self.outer(name)}]"
        elif self.is_written_out and name in op.outputs:
            kept = f"(array, journal, 0, storage, 0, ref({name}))"  # `save`, of a new tensor
        else:
            kept = f"save({self.outer(name)})"
        readers = " or ".join(f"{operand}_edge" for operand in self.readers(name))
        return f"{kept} if {readers} else None" if readers else kept

    def argument(self, name: str) -> str:
        if name not in self.shapes:
            return name
        parameter = self.op.by_name[name.removesuffix("_shape")]
        value = self.outer(parameter.name)
        if parameter.is_sequence:
            return f"[each._array.shape for each in {value}]"
        if "None" in parameter.note or self.op.elementwise:
            return f"{value}._array.shape if isinstance({value}, Tensor) else ()"
        return f"{value}._array.shape"

    def source(self, name: str) -> int | None:
        op = self.op
        if name in op.differentiable:
            return op.differentiable.index(name)
        if name in (self.gradients or op.outputs[:1]):
            return ~op.outputs.index(name)
        return None

    def node_class(self) -> list[str]:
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
