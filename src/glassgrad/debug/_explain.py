"""Answers in words: why a gradient is as it is, and where a tensor or a node came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from glassgrad._core.dtypes import dtype_of
from glassgrad._core.layout import root_of
from glassgrad._core.sites import place, quote
from glassgrad._core.tensor import Tensor
from glassgrad._engine import ownership
from glassgrad._engine.schedule import reachable
from glassgrad._graph.messages import describe, name_of
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.regions import raw
from glassgrad._graph.views import IN_NO_GRAD, edge_of
from glassgrad._graph.writes import Write
from glassgrad._transforms.capture.owners import compiled_part_of
from glassgrad._transforms.capture.report import lines_about
from glassgrad.debug._callers import is_plain
from glassgrad.debug._names import Scene, leaf_names, named_values
from glassgrad.debug._report import Report, size_text
from glassgrad.debug._saved import saved_values
from glassgrad.debug._source import backward_of, formulas_of, text_of
from glassgrad.debug._training import magnitude, optimizers, parameter_table, parameters_of
from glassgrad.nn import Module, Parameter
from glassgrad.optim import Optimizer

_MOST_LINES = 12


def explain(thing: Any, wrt: Tensor | Module | Optimizer | None = None) -> Report:
    """Explain a tensor, a node, a model, an optimizer, a compiled function, or `wrt`'s path."""
    if isinstance(thing, Tensor) and isinstance(wrt, Module | Optimizer):
        return Report(_paths(thing, wrt))
    if wrt is not None:
        if not isinstance(thing, Tensor) or not isinstance(wrt, Tensor):
            raise TypeError(
                "explain(loss, wrt=w) takes two tensors, or a tensor and a model or an optimizer"
            )
        return Report(_path(thing, wrt))
    if isinstance(thing, Node):
        return Report(_node(thing))
    if thing is None:
        return Report(
            [
                "That is None. If it was a .grad or a grad_fn, pass the tensor itself to "
                "learn why:",
                "explain(w), not explain(w.grad).",
            ]
        )
    if not isinstance(thing, Tensor):
        if (compiled := compiled_part_of(thing)) is not None:
            return Report(lines_about(compiled))
        if isinstance(thing, Module):
            return Report(parameter_table(_named(thing)))
        if isinstance(thing, Optimizer):
            return Report([*_groups(thing), *parameter_table(_named(thing))])
        raise TypeError(
            "explain() takes a tensor, a node, a model, an optimizer or what compile() gives, "
            f"not {type(thing).__name__}"
        )
    reference = None if thing._extra is None else thing._extra.gradient_of
    owner = None if reference is None else reference()
    if owner is not None and owner._grad is thing:
        return Report([f"This is the .grad of {_title(owner)}.", *_gradient(owner)])
    return Report(_tensor(thing))


def explain_graph(roots: Sequence[Node]) -> Report:
    """A row for each leaf below `roots`, and for each other parameter of the models in sight."""
    scene, reached = Scene(), set(reachable(roots))
    found: dict[int, Tensor] = {id(p): p for model in scene.models for p in model.parameters()}
    names = dict(_in_plain_containers(scene)) | scene.names
    for node in sorted(reached, key=lambda node: -node._rank):
        if type(node) is AccumulateGrad:
            found.setdefault(id(leaf := node.variable), leaf)
    named = [(names.get(key) or _unnamed(leaf), leaf) for key, leaf in found.items()]
    return Report(parameter_table(named, reached))


def _in_plain_containers(scene: Scene) -> Iterator[tuple[int, str]]:
    """The ids and names of parameters whose layers a module keeps in a list or a dict."""
    for module in (module for model in scene.models for module in model.modules()):
        for name, held in vars(module).items():
            if name != "_modules" and isinstance(held, list | tuple | dict):
                for key, layer in held.items() if isinstance(held, dict) else enumerate(held):
                    if isinstance(layer, Module):
                        prefix = f"{scene.names[id(module)]}.{name}[{key!r}]"
                        yield from ((id(p), path) for path, p in layer.named_parameters(prefix))


def _unnamed(leaf: Tensor) -> str:
    edge = edge_of(leaf)
    return "unnamed" if edge is None else f"the leaf made at {place(edge._site)}"


def _named(holder: Module | Optimizer) -> list[tuple[str, Tensor]]:
    if isinstance(holder, Module):
        return list(holder.named_parameters())
    names = leaf_names()
    return [(names.get(id(param)) or _unnamed(param), param) for param in parameters_of(holder)]


def _groups(optimizer: Optimizer) -> Iterator[str]:
    for index, group in enumerate(optimizer.param_groups):
        settings = [f"{key}={value}" for key, value in group.items() if is_plain(value) and value]
        settings += ["lr=0"] * (group.get("lr") == 0)
        yield f"{type(optimizer).__name__}, group {index}: {', '.join(settings)}"


def _paths(loss: Tensor, holder: Module | Optimizer) -> Iterator[str]:
    root, named = edge_of(loss), _named(holder)
    reached = set(reachable([] if root is None else [root]))
    yield from parameter_table(named, reached)
    cut = [edge for _, param in named if (edge := edge_of(param)) and edge not in reached]
    yield from dict.fromkeys(line for edge in cut for line in _cuts(edge, root))


def _title(tensor: Tensor) -> str:
    name = leaf_names().get(id(tensor))
    return describe(raw(tensor)) if name is None else f"{name} ({describe(raw(tensor))})"


def _tensor(tensor: Tensor) -> Iterator[str]:
    edge = edge_of(tensor)
    if type(edge) is AccumulateGrad:
        yield f"{_title(tensor)} is a leaf that requires grad, since {place(edge._site)}."
    elif edge is None:
        yield f"{_title(tensor)} has no history."
    else:
        writes = []
        while isinstance(edge, Write) and edge._edges[0] is not None:
            writes.append(edge)
            edge = edge._edges[0]
        yield f"{_title(tensor)} was computed by {name_of(edge)} at {quote(edge._site)}"
        yield from _shortened([f"  then written to at {quote(w._site)}" for w in reversed(writes)])
    if (view := tensor._view) is not None:
        steps = ", ".join(op.name for op, _ in view.steps)
        yield (
            f"It is a view of {_title(view.base)}, through {steps}; a write to either changes both."
        )
    storage = tensor._storage
    if storage.version:
        count = "once" if storage.version == 1 else f"{storage.version} times"
        yield f"Its memory has been written to {count}, last at {quote(storage.last_write)}"
    if storage.last_hidden_write is not None:
        yield f"A write that _version does not count was made at {quote(storage.last_hidden_write)}"
    yield from _gradient(tensor)


def _shortened(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES + 1:
        return lines
    half = _MOST_LINES // 2
    return [*lines[:half], f"  ... {len(lines) - 2 * half} more ...", *lines[-half:]]


def _why_none(tensor: Tensor, edge: Node | None) -> str:
    if edge is None:
        if tensor._view is not None and tensor._view.origin == IN_NO_GRAD and tensor.requires_grad:
            return "it is a view that was made under no_grad()."
        return "it does not require grad. Call requires_grad_() before computing with it."
    if not isinstance(edge, AccumulateGrad):
        if tensor.retains_grad:
            return "no backward has reached it since retain_grad()."
        return "it is not a leaf. Call retain_grad() on it before backward to keep its gradient."
    if edge._outcome is None:
        return "no backward has reached it. explain(loss, wrt=it) looks for the path."
    return f"it was cleared after the backward at {place(edge._outcome.site)}, as zero_grad() does."


def _gradient(tensor: Tensor) -> Iterator[str]:
    edge = edge_of(tensor)
    if tensor._grad is None:
        yield f".grad is None: {_why_none(tensor, edge)}"
        return
    is_unheld = isinstance(tensor, Parameter) and id(tensor) not in optimizers()
    yield from _history(tensor, edge, is_unheld)
    yield f"Its size: {magnitude(tensor._grad)}."
    if is_unheld:
        yield "No optimizer holds this parameter, so no optimizer's step or zero_grad() touches it."
        yield "If its layer is in a plain list or dict, use nn.ModuleList or nn.ModuleDict."


def _history(tensor: Tensor, edge: Node | None, is_unheld: bool) -> Iterator[str]:
    assert tensor._grad is not None
    outcome = getattr(edge, "_outcome", None)
    if outcome is None or tensor._grad._extra is None or tensor._grad._extra.gradient_of is None:
        yield (
            ".grad was kept by retain_grad()."
            if tensor.retains_grad
            else ".grad was assigned by the program."
        )
        return
    verdict, detail, at = (
        outcome.verdict,
        outcome.detail,
        f"by the backward at {place(outcome.site)}",
    )
    if verdict is ownership.ADOPTED:
        yield f".grad was adopted {at}:"
        yield "  nothing else could see the incoming gradient, and it had the leaf's strides."
    elif verdict is ownership.ADDED_IN_PLACE:
        yield f".grad was accumulated in place {at}:"
        yield "  it existed already." + " zero_grad() clears it between steps." * (not is_unheld)
    elif verdict is ownership.ADDED_OUT_OF_PLACE:
        yield f".grad was accumulated into a new tensor {at}:"
        yield "  create_graph was on, or that backward was also reading the old .grad."
    else:
        yield f".grad was copied {at}:"
        yield f"  {_why_copied(verdict, detail)}"


def _why_copied(verdict: str, detail: Any) -> str:
    if verdict is ownership.OTHER_LAYOUT:
        cause = " (a stride of 0 repeats one value, as sum() does)" if 0 in detail[0] else ""
        return f"the gradient had strides {detail[0]}{cause}, and the leaf needs {detail[1]}."
    if verdict is ownership.PART_OF_LARGER:
        return (
            f"the gradient was part of a buffer of {size_text(detail)}, which it would "
            "have kept alive."
        )
    if verdict is ownership.SPARSE:
        return "the gradient of a sparse tensor, or one that is sparse, is never adopted."
    if verdict is ownership.HAS_HISTORY:
        return "under create_graph the gradient is part of a graph, which may need its values."
    memory = detail()
    holders = []
    for name, value in named_values() if memory is not None else ():
        for suffix, held in (("", value), (".grad", getattr(value, "_grad", None))):
            if held is not None and root_of(raw(held)) is memory:
                holders.append(name + suffix)
    if not holders:
        return "another branch of the graph, a hook or the caller also held the gradient."
    return f"the gradient is also held by `{holders[0]}`, and adding to it would change that too."


def _form(edge: Node | None) -> str:
    if edge is None or not hasattr(edge, "_shape"):
        return "a constant"
    return f"{dtype_of(edge._dtype).name}{list(edge._shape)}"


def _node(node: Node) -> Iterator[str]:
    if isinstance(node, AccumulateGrad):
        yield "AccumulateGrad adds the gradient that reaches it to the .grad of its leaf."
        yield from _tensor(node.variable)
        return
    yield f"{name_of(node)} was made at {quote(node._site)}"
    forms = [_form(edge) for edge in node._edges]
    yield f"  inputs: {', '.join(forms)}; result: {_form(node)}"
    given = [(name, v) for name, v in zip(node._argument_names, node._args) if is_plain(v)]
    if given:
        yield f"  arguments: {', '.join(f'{name}={value}' for name, value in given)}"
    if node._op is not None:
        yield from (f"  gradient of {name}: {text}" for name, text in formulas_of(node._op).items())
    yield f"  source: {text_of(backward_of(node))[0]}"
    values = saved_values(node)
    yield "It saved:" if values else "It saved no tensor, so backward can run through it again."
    yield from _shortened([f"  {value}" for value in values])
    if any(value.is_output for value in values):
        yield "A saved result shares the output's memory, but is another object: the output points"
        yield "at this node, so holding the output itself would be a reference cycle."
    for flag, text in (
        (node._is_stale, "It is stale: it read a leaf that has been updated since."),
        (node._nan_born, "Its forward gave birth to a NaN."),
        (node._nan_in_backward, "Its backward gave birth to a NaN."),
    ):
        if flag:
            yield text


def _path(loss: Tensor, wrt: Tensor) -> Iterator[str]:
    root, target = edge_of(loss), edge_of(wrt)
    source, sink = _title(wrt), _title(loss)
    if target is None:
        yield f"There is no path from {source} to {sink}: it does not require grad."
        return
    consumer: dict[Node, Node | None] = {} if root is None else {root: None}
    queue = list(consumer)
    for node in queue:
        for edge in node._edges:
            if edge is not None and edge not in consumer:
                consumer[edge] = node
                queue.append(edge)
    if target not in consumer:
        yield f"There is no path from {source} to {sink}, so it gets no gradient."
        yield from _cuts(target, root)
        return
    steps = []
    while (target := consumer[target]) is not None:
        if target._owner is None:
            steps.append(f"  {name_of(target)} at {quote(target._site)}")
    yield f"The shortest path from {source} to {sink} has {len(steps)} ops:"
    yield from _shortened(steps)


def _cuts(target: Node, root: Node | None) -> Iterator[str]:
    cuts = getattr(target, "_cuts", None)
    if not cuts:
        yield "Run the forward pass under autograd.detect_anomaly() to learn which line cut it."
        return
    # A cut made after the loss was complete, such as printing it, cannot be the cause.
    complete = -np.inf if root is None else root._rank
    found = [(site, how) for site, (how, rank) in cuts.items() if rank > complete]
    yield (
        "Values computed from it lost their history here:"
        if found
        else "Nothing read it on the way."
    )
    yield from _shortened(list(dict.fromkeys(f"  {how} at {quote(site)}" for site, how in found)))
