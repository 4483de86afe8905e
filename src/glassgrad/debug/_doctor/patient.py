"""The program's parameters, models and optimizers, and their names."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterable

from glassgrad._core.sites import Site
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad.debug._doctor.charts import Chart, Course
from glassgrad.debug._doctor.source import holders, members
from glassgrad.debug._doctor.values import Tags
from glassgrad.debug._names import Scene
from glassgrad.nn import Module, Parameter
from glassgrad.optim import Optimizer
from glassgrad.optim._untrained import _all_optimizers, params_of

# A program that makes ever new ones must not fill the memory with those that are followed.
_MOST_CHARTS, _MOST_MODELS, _MOST_COURSES, _MOST_SEARCHES = 10_000, 64, 32, 8


class Patient:
    def __init__(self) -> None:
        self.charts: dict[int, Chart] = {}
        self.courses: dict[int, Course] = {}
        self.models: dict[int, Module] = {}  # the outermost modules that have been called
        self.names: dict[int, str] = {}  # of modules
        self.loaded: Tags[bool] = Tags()  # parameters whose values came from elsewhere
        self.eval_sites: dict[int, Site] = {}  # the last `eval()` of each module
        self.idle_optimizers: dict[int, Optimizer] = {}  # those that hold what backward reaches
        self._met: weakref.WeakKeyDictionary[Node, int] = weakref.WeakKeyDictionary()
        self._uses, self._searches = itertools.count(1), 0

    def chart(self, tensor: Tensor) -> Chart | None:
        if id(tensor) not in self.charts and len(self.charts) < _MOST_CHARTS:
            self.charts[id(tensor)] = Chart(tensor)
        return self.charts.get(id(tensor))

    def chart_of(self, node: Node | None) -> Chart | None:
        return self.charts.get(id(node._leaf())) if type(node) is AccumulateGrad else None

    def course(self, optimizer: Optimizer | None) -> Course | None:
        if id(optimizer) not in self.courses and len(self.courses) < _MOST_COURSES:
            self.courses[id(optimizer)] = Course(optimizer)
        return self.courses.get(id(optimizer))

    def refresh(self, course: Course) -> None:
        """Follow what the optimizer holds now."""
        if course.optimizer is None:
            course.adopt(list(self.charts.values()))
        else:
            course.adopt(filter(None, map(self.chart, params_of(course.optimizer))))
        self.find_names()

    def meet_model(self, module: Module) -> None:
        if len(self.models) < _MOST_MODELS:
            self.models.setdefault(id(module), module)

    def meet_leaves(self, nodes: Iterable[Node], step: int) -> None:
        """Chart the parameters of a graph, and the other leaves that outlast a step."""
        depths: dict[Node | None, int] = {}
        uses: dict[Node | None, list[Chart]] = {}  # of weights, perhaps transposed or cast
        for node in nodes:
            weights: list[Chart] = []
            for edge in node._edges:
                weights += uses.get(edge, ())
                if type(edge) is AccumulateGrad and (leaf := edge._leaf()) is not None:
                    if isinstance(leaf, Parameter) or self._met.setdefault(edge, step) != step:
                        self.chart(leaf)
                    if (chart := self.chart_of(edge)) is not None and chart.order is None:
                        chart.order = next(self._uses)
                    if chart is not None and leaf.ndim > 1:
                        weights.append(chart)
            if weights and len(node._edges) == 1:
                uses[node] = weights
            elif node._edges and step < 2:
                depths[node] = max(depths.get(edge, 0) for edge in node._edges) + bool(weights)
                for weight in weights:
                    weight.depth = max(weight.depth, depths[node])

    def has_optimizer_for(self, nodes: Iterable[Node]) -> bool:
        leaves = {id(node._leaf()) for node in nodes if type(node) is AccumulateGrad}
        for optimizer in _all_optimizers():
            if not leaves.isdisjoint(map(id, params_of(optimizer))):
                self.idle_optimizers[id(optimizer)] = optimizer
        return bool(self.idle_optimizers)

    def find_names(self) -> None:
        """Name what has no name yet, while the program's variables are there to ask."""
        unnamed = {key: chart for key, chart in self.charts.items() if not chart.name}
        if not unnamed or self._searches == _MOST_SEARCHES:
            return
        self._searches += 1
        scene = Scene()
        names = dict(scene.names)
        for model in [*scene.models, *self.models.values()]:
            _name_members(names.get(id(model), type(model).__name__), model, names)
        if missing := unnamed.keys() - names.keys():
            names |= {id(value): name for name, value in holders(lambda v: id(v) in missing)}
        self.names = names | self.names
        for key, chart in unnamed.items():
            chart.name = names.get(key, "")
        for model in self.models.values():
            for tensor in model.parameters():  # for the table: the frozen and the unused too
                if (new := self.chart(tensor)) is not None and not new.name:
                    new.name = names.get(id(tensor), "")

    def in_order(self) -> list[Chart]:
        """As the models list their parameters, and then the rest."""
        listed = (id(tensor) for model in self.models.values() for tensor in model.parameters())
        return [self.charts[k] for k in dict.fromkeys([*listed, *self.charts]) if k in self.charts]

    def name_of(self, module: Module) -> str:
        return self.names.get(id(module), type(module).__name__)


def plain_members(name: str, module: Module) -> Iterable[tuple[str, Module | Tensor]]:
    """The layers and tensors that `module` holds in attributes and containers, unregistered."""
    tables = "_modules", "_parameters", "_buffers"
    level = [(f"{name}.{key}", value) for key, value in vars(module).items() if key not in tables]
    for _ in range(3):
        yield from ((path, value) for path, value in level if isinstance(value, (Module, Tensor)))
        containers = [item for item in level if isinstance(item[1], (list, tuple, dict))]
        level = [member for path, value in containers for member in members(path, value)]


def _name_members(prefix: str, model: Module, names: dict[int, str]) -> None:
    pending, seen = [(prefix, model)], set()
    for prefix, root in pending:
        for name, module in root.named_modules(prefix=prefix):
            if id(module) not in seen:
                seen.add(id(module))
                name = names.setdefault(id(module), name)
                for path, tensor in module.named_parameters(name, recurse=False):
                    names.setdefault(id(tensor), path)
                for path, member in plain_members(name, module):
                    if isinstance(member, Module):
                        pending.append((path, member))
                    else:
                        names.setdefault(id(member), path)
