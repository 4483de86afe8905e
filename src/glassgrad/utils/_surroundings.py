"""What a checkpointed function reads besides its arguments, and putting that back for a repeat."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from glassgrad._core import devices, dtypes
from glassgrad._core.errors import RecomputationWarning, warn_at_user
from glassgrad._core.grad_mode import Mode
from glassgrad._core.sites import quote, user_site
from glassgrad._core.size import Size
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.interceptors import watching
from glassgrad._dispatch.rewind import Reads
from glassgrad._functions.random.generators import cuda_generator, stream_of
from glassgrad._kernels.random import Stream
from glassgrad._table.generated.random import restore_stream, stream_state
from glassgrad._transforms.autocast.casting import autocasting
from glassgrad.nn.modules._hooks import register_module_forward_pre_hook
from glassgrad.nn.modules.module import Module

T = TypeVar("T")


class Metadata(NamedTuple):
    shape: Size
    dtype: dtypes.dtype
    device: devices.device

    @classmethod
    def of(cls, tensor: Tensor) -> Metadata:
        return cls(tensor.shape, tensor.dtype, tensor.device)

    def __str__(self) -> str:
        return f"{self.dtype.name}{list(self.shape)}"


class Arguments:
    """The positional arguments but for the tensors, which are saved as an op's operands are."""

    def __init__(self, args: Sequence[Any]) -> None:
        self._constants = {i: x for i, x in enumerate(args) if not isinstance(x, Tensor)}
        first: dict[int, int] = {}
        self._first = [first.setdefault(id(x), i) for i, x in enumerate(args)]

    def around(self, tensors: Sequence[Any]) -> list[Any]:
        """All the arguments. A tensor that was given twice is again one object."""
        return [self._constants.get(i, tensors[first]) for i, first in enumerate(self._first)]


class _Setting:
    """A module's mode, parameter or buffer: one entry of a dict."""

    def __init__(self, table: dict[str, Any], name: str) -> None:
        self.table, self.name = table, name
        self.before = self.after = table[name]

    def is_statistic(self, reads: Reads) -> bool:
        """Whether it was replaced as in `self.mean = 0.9 * self.mean + ...`, unlike a cache."""
        return _alike(self.before, self.after) and reads.has_read(self.before)

    def rewind(self, to_end: bool, undo: contextlib.ExitStack) -> None:
        now, then = self.table.get(self.name), self.after if to_end else self.before
        is_statistic = self.before is not self.after
        if not is_statistic and now is then:
            return
        if not (_alike(now, then) or type(now) is type(then) is bool):
            return  # a cache that has grown: other attributes describe it as it is now

        def put_back() -> None:
            if is_statistic or self.table.get(self.name) is then:
                self.table[self.name] = now

        undo.callback(put_back)
        self.table[self.name] = then


def _alike(first: Any, second: Any) -> bool:
    return (
        isinstance(first, Tensor) and isinstance(second, Tensor) and first._sizes == second._sizes
    )


class Surroundings:
    """The tensors, random streams and modules that one call of a function has used."""

    def __init__(self, preserve_rng_state: bool) -> None:
        self.site = user_site()
        self._streams: dict[Stream, Tensor] = {}
        self._default_devices = local.state.default_devices
        self._autocast = local.state.autocast
        self._settings: list[_Setting] = []
        self._changes_them = self._has_warned = False
        self._preserves_streams = preserve_rng_state
        self.reads = Reads(self._streams if preserve_rng_state else None)

    @contextlib.contextmanager
    def noted(self, function: Callable[..., Any], args: Sequence[Any]) -> Iterator[None]:
        """Watch the first run."""
        state = local.state
        modules: dict[int, Module] = {}

        def note(module: Any, *_: object) -> None:
            if local.state is state and isinstance(module, Module) and id(module) not in modules:
                modules[id(module)] = module
                self._settings.append(_Setting(vars(module), "training"))
                for table in (module._parameters, module._buffers):
                    self._settings += [_Setting(table, name) for name in table]

        if self._preserves_streams:
            for default in (stream_of(None), stream_of(cuda_generator)):
                self._streams[default] = stream_state(default, devices.CPU)
        while isinstance(function, functools.partial):
            function = function.func
        note(getattr(function, "__self__", None))
        self.reads.begin(args)
        with register_module_forward_pre_hook(note), watching("interceptors", self.reads):
            yield
        for setting in self._settings:
            setting.after = setting.table.get(setting.name)
        # The function itself will set the others again, or else needs them as it left them.
        self._settings = [
            each
            for each in self._settings
            if each.before is each.after or each.is_statistic(self.reads)
        ]
        replaced = any(each.before is not each.after for each in self._settings)
        self._changes_them = self.reads.end() or replaced

    def repeat(
        self, attempt: Callable[[list[Any]], tuple[T, str | None]], args: Sequence[Any]
    ) -> tuple[T, str | None]:
        """Call `attempt` as things were. It returns its result, and how it differed, if it did."""
        if not self._changes_them:
            return self._attempt(attempt, args, to_end=False)
        # Only a first call initialises a lazy module or fills a cache, and later ones need that.
        with contextlib.suppress(Exception):
            result, difference = self._attempt(attempt, args, to_end=False)
            if difference is None:
                return result, None
            del result
        return self._attempt(attempt, args, to_end=True)

    def _attempt(self, attempt: Callable[[list[Any]], T], args: Sequence[Any], to_end: bool) -> T:
        with contextlib.ExitStack() as undo:
            undo.enter_context(Mode(default_devices=self._default_devices))
            undo.enter_context(autocasting(self._autocast))
            written = undo.enter_context(self.reads.rewound(to_end=to_end))
            for setting in self._settings:
                setting.rewind(to_end, undo)
            for stream, position in list(self._streams.items()):
                undo.callback(restore_stream, stream_state(stream, devices.CPU), stream)
                restore_stream(position, stream)
            return attempt([written.get(position, x) for position, x in enumerate(args)])

    def warn(self, difference: str) -> None:
        if self._has_warned:
            return
        self._has_warned = True
        if self._preserves_streams:
            randomness = "or it draws from NumPy or `random`"
        else:
            randomness = "or it draws random numbers, with preserve_rng_state=False"
        warn_at_user(
            "A checkpointed function did not compute the same when backward ran it again.\n"
            f"  checkpoint at {quote(self.site)}\n"
            f"  first difference: {difference}\n"
            "The gradient is not that of the forward pass. Something that the function reads has "
            f"changed, such as a loop variable in a lambda, an attribute or a list; {randomness}.\n"
            "Pass such values to checkpoint as arguments.",
            RecomputationWarning,
        )
