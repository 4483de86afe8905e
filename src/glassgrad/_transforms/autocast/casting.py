"""The interceptor of autocast, and putting it in force."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from glassgrad._core import dtypes
from glassgrad._core.clock import History
from glassgrad._core.state import Autocast, local
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import AccumulateGrad
from glassgrad._graph.op import Op
from glassgrad._graph.sparse import is_sparse
from glassgrad._table.generated.conversion import convert
from glassgrad._transforms.autocast.functions import open_routes
from glassgrad._transforms.autocast.rules import FLOAT32, KEPT, LOWER, REFUSED, RULES

_CASTABLE = frozenset((dtypes.float32, dtypes.float16, dtypes.bfloat16))
# For each weight, by its id: itself, what its cast depends on, and the cast.
_Casts = dict[int, tuple[Tensor, tuple[Any, ...], Tensor]]


def dtype_on(device_type: str, settings: Autocast) -> dtypes.dtype:
    """The dtype that autocast lowers to on that kind of device."""
    usual = dtypes.bfloat16 if device_type == "cpu" else dtypes.float16
    return dict(settings.dtypes).get(device_type, usual)


def is_castable(value: Any, device_type: str) -> bool:
    """Whether `value` is a tensor that autocast casts on that kind of device."""
    return (
        isinstance(value, Tensor)
        and value.dtype in _CASTABLE
        and (value.is_cpu if device_type == "cpu" else value.device.type == device_type)
    )


@functools.cache
def _names_on(device_types: frozenset[str]) -> frozenset[str]:
    for device_type in device_types:
        open_routes(device_type)
    return frozenset(name for each in device_types for name in RULES.get(each, ()))


class Caster:
    """Casts by one thread's settings. It acts only while it is that thread's `caster`."""

    def __init__(self, settings: Autocast, casts: _Casts) -> None:
        self.casts = casts
        self._keeps_casts = settings.keeps_casts
        self._devices = [
            (name, rules, dtype_on(name, settings))
            for name, rules in RULES.items()
            if name in settings.enabled
        ]
        self.names = _names_on(settings.enabled)
        self._made_in = local.state.backward_pass

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        if op.name in self.names and local.state.caster is self:
            return op.function(*(self.cast(op.name, args) or args))
        return op.function(*args)

    def cast(self, name: str, values: Sequence[Any]) -> list[Any] | None:
        """The arguments as the rule for `name` wants them, or None if they are so already."""
        running = local.state.backward_pass
        if running is not None and running is not self._made_in:
            # A formula runs in the dtypes of its forward, wherever backward is called from.
            if running.current is not None and not running.current._runs_user_code:
                return None
        for device_type, rules, lower in self._devices:
            if (rule := rules.get(name, KEPT)) is KEPT:
                continue
            tensors = [x for x in _flat(values) if is_castable(x, device_type)]
            if not tensors or any(map(is_sparse, tensors)):
                continue
            if rule is REFUSED:
                raise RuntimeError(
                    "torch.nn.functional.binary_cross_entropy and torch.nn.BCELoss are unsafe to "
                    "autocast. Drop the sigmoid, and use binary_cross_entropy_with_logits or "
                    "BCEWithLogitsLoss."
                )
            if rule is LOWER:
                History.has_autocast = True
                dtype = lower
            elif rule is FLOAT32 or any(x.dtype is not tensors[0].dtype for x in tensors):
                dtype = dtypes.float32
            else:
                continue
            casts = {id(x): self._converted(x, dtype) for x in tensors if x.dtype is not dtype}
            return [_replaced(value, casts) for value in values] if casts else None
        return None

    def _converted(self, tensor: Tensor, dtype: dtypes.dtype) -> Tensor:
        """A cast of `tensor`. The uses of a weight share one, or a loop would save one each."""
        state, storage = local.state, tensor._storage
        is_weight = type(tensor._edge) is AccumulateGrad and state.recording
        # Another layer must see each cast, and others may write unseen to exported memory.
        is_alone = state.dual_level < 0 and state.interceptors in (
            (),
            (self,),
            (state.examiner,),
            (state.examiner, self),
        )
        if not (self._keeps_casts and is_weight and is_alone) or storage.exported or storage.owner:
            return convert(tensor, dtype._numpy)
        # The site of a write through `.data` is a new object each time, even on one line.
        basis = storage, tensor._edge, storage.last_hidden_write, dtype, storage.version
        _, then, cast = self.casts.get(id(tensor), (None, (), None))
        if cast is None or then != basis or then[2] is not basis[2]:
            cast = convert(tensor, dtype._numpy)
            self.casts[id(tensor)] = tensor, basis, cast
        return cast


def _flat(values: Sequence[Any]) -> list[Any]:
    return [x for value in values for x in (value if type(value) in (list, tuple) else (value,))]


def _replaced(value: Any, casts: dict[int, Tensor]) -> Any:
    if type(value) in (list, tuple):
        return type(value)([casts.get(id(x), x) for x in value])
    return casts.get(id(value), value)


def set_autocast(settings: Autocast) -> None:
    """Cast by `settings` from now on, before any other interceptor sees an op."""
    state = local.state
    others = tuple(each for each in state.interceptors if type(each) is not Caster)
    state.autocast, casts = settings, {} if state.caster is None else state.caster.casts
    state.caster = None if settings.enabled.isdisjoint(RULES) else Caster(settings, casts)
    state.interceptors = others if state.caster is None else (*others, state.caster)


@contextlib.contextmanager
def autocasting(settings: Autocast) -> Iterator[None]:
    """`set_autocast` for a block."""
    state = local.state
    before, caster, stack = state.autocast, state.caster, state.interceptors
    set_autocast(settings)
    try:
        yield
    finally:
        # The block may have switched another interceptor on, such as anomaly mode's.
        others = [each for each in state.interceptors if type(each) is not Caster]
        for position, each in enumerate(stack):
            if type(each) is Caster:
                others.insert(position, each)
        state.autocast, state.caster, state.interceptors = before, caster, tuple(others)
