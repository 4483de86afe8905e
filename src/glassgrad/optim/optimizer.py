"""What every optimizer shares: parameter groups, state, hooks and checkpoints."""

from __future__ import annotations

import copy
import functools
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, overload

from glassgrad import _api as gg
from glassgrad._core.errors import warn_at_user
from glassgrad._core.locks import cached_property
from glassgrad._core.sites import Site
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.unrecorded import SETS_GRAD, UPDATES, unrecorded
from glassgrad._graph.hooks import RemovableHandle, add_hook
from glassgrad._graph.messages import origin_of
from glassgrad.optim._resuming import Resumption, copied_beside
from glassgrad.optim._watch import Watch

__all__ = ["Optimizer", "register_optimizer_step_post_hook", "register_optimizer_step_pre_hook"]

ParamsT: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]] | Iterable[tuple[str, Tensor]]
StateDict: TypeAlias = dict[str, Any]
Hook: TypeAlias = Callable[..., Any]
Hooks: TypeAlias = OrderedDict[int, Hook]


class _RequiredParameter:
    """The default of an option that every parameter group has to give."""

    def __repr__(self) -> str:
        return "<required parameter>"


required = _RequiredParameter()

_global_pre_hooks: Hooks = OrderedDict()
_global_post_hooks: Hooks = OrderedDict()


def register_optimizer_step_pre_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(optimizer, args, kwargs)` before each step of every optimizer."""
    return _register(_global_pre_hooks, hook)


def register_optimizer_step_post_hook(hook: Hook) -> RemovableHandle:
    """Call `hook(optimizer, args, kwargs)` after each step of every optimizer."""
    return _register(_global_post_hooks, hook)


def _register(hooks: Hooks, hook: Hook, prepend: bool = False) -> RemovableHandle:
    handle = add_hook(hooks, hook)
    hooks.move_to_end(handle.id, last=not prepend)
    return handle


class _Bookkeeping:
    """What an optimizer keeps about itself, and leaves out of copies and checkpoints."""

    def __init__(self) -> None:
        self.before_step: Hooks = OrderedDict()
        self.after_step: Hooks = OrderedDict()
        self.before_save: Hooks = OrderedDict()
        self.after_save: Hooks = OrderedDict()
        self.before_load: Hooks = OrderedDict()
        self.after_load: Hooks = OrderedDict()
        self.stepping = False
        self.has_stepped = False
        self.watch: Watch | None = None
        self.resumption: Resumption | None = None  # from a load until the next step
        # For `debug.doctor`: a weak reference to each of the last few, its line and its rank.
        self.schedules: list[tuple[Any, Site, float]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()  # for subclasses that pickle all their attributes


def _with_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    @unrecorded(UPDATES)
    @functools.wraps(step)
    def hooked_step(*args: Any, **kwargs: Any) -> Any:
        optimizer: Optimizer = args[0]
        books = optimizer._bookkeeping
        if books.stepping:  # a subclass is calling `super().step()`
            return step(*args, **kwargs)
        for hook in (*_global_pre_hooks.values(), *books.before_step.values()):
            replacement = hook(optimizer, args, kwargs)
            if replacement is None:
                continue
            if not isinstance(replacement, tuple) or len(replacement) != 2:
                raise RuntimeError(
                    f"{hook} must return None or a tuple of (new_args, new_kwargs), "
                    f"but got {replacement}."
                )
            args, kwargs = replacement
        books.resumption = None
        if (watch := books.watch) is not None:
            watch.before_step(optimizer)
        try:
            books.stepping = books.has_stepped = True
            result = step(*args, **kwargs)
        finally:
            books.stepping = False
        if watch is not None:
            watch.after_step(optimizer)
        for hook in (*books.after_step.values(), *_global_post_hooks.values()):
            hook(optimizer, args, kwargs)
        return result

    hooked_step.hooked = True  # type: ignore[attr-defined]
    return hooked_step


class Optimizer:
    """Base class of optimizers. A subclass passes its default options here and defines `step`.

    `params` holds tensors, (name, tensor) pairs, or dicts of a `"params"` entry and the options
    that differ from `defaults` for that group.
    """

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(
                "params argument given to the optimizer should be an iterable of Tensors or "
                f"dicts, but got {params.type()}"
            )
        self.defaults = defaults
        self.state: defaultdict[Tensor, Any] = defaultdict(dict)
        self.param_groups: list[dict[str, Any]] = []
        entries: list[Any] = list(params)
        if not entries:
            raise ValueError("optimizer got an empty parameter list")
        for group in entries if isinstance(entries[0], dict) else [{"params": entries}]:
            self.add_param_group(group)
        self._bookkeeping.watch = Watch(self)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "step" in vars(cls) or not hasattr(cls.step, "hooked"):
            cls.step = _with_hooks(cls.step)  # type: ignore[method-assign]

    @cached_property
    def _bookkeeping(self) -> _Bookkeeping:
        # Made on first use, as unpickled optimizers and many wrappers never run `__init__`.
        return _Bookkeeping()

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __repr__(self) -> str:
        text = f"{type(self).__name__} ("
        for index, group in enumerate(self.param_groups):
            text += f"\nParameter Group {index}\n"
            text += "".join(
                f"    {key}: {group[key]}\n" for key in sorted(group.keys() - {"params"})
            )
        return text + ")"

    @overload
    def step(self, closure: None = None) -> None: ...
    @overload
    def step(self, closure: Callable[[], Any]) -> Any: ...
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters once. `closure` recomputes the gradients and returns the loss."""
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    @unrecorded(SETS_GRAD)
    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the parameters' gradients, or fill them with zeros if `set_to_none` is false."""
        for group in self.param_groups:
            for param in group["params"]:
                if set_to_none:
                    param.grad = None
                elif (grad := param.grad) is not None:
                    if grad.requires_grad:
                        if grad.grad_fn is not None:
                            grad.detach_()
                        grad.requires_grad_(False)
                    grad.zero_()

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Start optimizing more parameters. Options that the group omits take their defaults."""
        if not isinstance(param_group, dict):
            raise TypeError(f"param_group must be a dict, but got {type(param_group)}")
        params, names = _split_names(param_group["params"])
        param_group["params"] = params
        if names:
            param_group["param_names"] = names
        for param in params:
            if not isinstance(param, Tensor):
                raise TypeError(
                    "optimizer can only optimize Tensors, but one of the params is "
                    + type(param).__name__
                )
            if not (param.is_leaf or param.retains_grad or self.defaults.get("differentiable")):
                raise ValueError(
                    f"can't optimize a non-leaf Tensor\n{origin_of(param)}\n"
                    "Scale, cast or move the values first, and call requires_grad_() on the result."
                )
        for name, default in self.defaults.items():
            if default is required and name not in param_group:
                raise ValueError(
                    "parameter group didn't specify a value of required optimization parameter "
                    + name
                )
            param_group.setdefault(name, default)
        self._check_fits(param_group)
        self.param_groups.append(param_group)
        if (watch := self._bookkeeping.watch) is not None:
            watch.adopt(self)

    def _check_fits(self, group: dict[str, Any]) -> None:
        identities = set(map(id, group["params"]))
        if len(identities) != len(group["params"]):
            warn_at_user(
                "optimizer contains a parameter group with duplicate parameters; "
                "each is updated once for every time that it is listed",
                UserWarning,
            )
        named = "param_names" in group
        if self.param_groups and named != ("param_names" in self.param_groups[0]):
            raise ValueError(
                "all optimizer param groups should be with/without names. cannot add param group "
                f"{'with' if named else 'without'} names to the optimizer"
            )
        if not identities.isdisjoint(map(id, _entries(self.param_groups))):
            raise ValueError("some parameters appear in more than one parameter group")

    def state_dict(self) -> StateDict:
        """Return the state and the groups, with each parameter replaced by its position."""
        for hook in self._bookkeeping.before_save.values():
            hook(self)
        positions: dict[int, int] = {}
        for position, param in enumerate(_entries(self.param_groups)):
            positions.setdefault(id(param), position)
        saved = {
            "state": {
                positions[id(key)] if isinstance(key, Tensor) else key: value
                for key, value in self.state.items()
            },
            "param_groups": [
                {key: value for key, value in group.items() if key != "params"}
                | {"params": [positions[id(param)] for param in group["params"]]}
                for group in self.param_groups
            ],
        }
        return self._filter(saved, self._bookkeeping.after_save)

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Restore what `state_dict` returned, here or in PyTorch, as a copy.

        Parameters match by position.
        """
        state_dict = self._filter(dict(state_dict), self._bookkeeping.before_load)
        groups = copy.deepcopy(state_dict["param_groups"])
        if len(groups) != len(self.param_groups):
            raise ValueError(
                "loaded state dict has a different number of parameter groups: "
                f"{len(groups)}, where the optimizer has {len(self.param_groups)}"
            )
        params = dict(zip(_entries(groups), _entries(self.param_groups)))
        for saved, current in zip(groups, self.param_groups):
            if len(saved["params"]) != len(current["params"]):
                raise ValueError(
                    "loaded state dict contains a parameter group that doesn't match the size of "
                    f"optimizer's group: {len(saved['params'])} against {len(current['params'])}"
                )
            saved["params"] = current["params"]
            if "param_names" in current:
                saved.setdefault("param_names", current["param_names"])
        state: defaultdict[Any, Any] = defaultdict(dict)
        with gg.set_grad_enabled(gg.is_grad_enabled() and any(map(_is_differentiable, groups))):
            for key, value in state_dict["state"].items():
                if key in params:
                    self._check_loaded_state(key, params[key], value)
                state[params.get(key, key)] = copied_beside(params.get(key), value)
        self.__setstate__({"state": state, "param_groups": groups})
        self._bookkeeping.resumption = Resumption(groups)
        for hook in self._bookkeeping.after_load.values():
            hook(self)

    def _check_loaded_state(self, position: int, param: Tensor, state: Any) -> None:
        """Refuse state that cannot be this parameter's. Only a subclass knows what to expect."""

    def _filter(self, state_dict: StateDict, hooks: Hooks) -> StateDict:
        for hook in hooks.values():
            if (replacement := hook(self, state_dict)) is not None:
                state_dict = replacement
        return state_dict

    def register_step_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` before each step; it may return a new pair."""
        return _register(self._bookkeeping.before_step, hook)

    def register_step_post_hook(self, hook: Hook) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` after each step."""
        return _register(self._bookkeeping.after_step, hook)

    def register_state_dict_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer)` at the start of `state_dict`."""
        return _register(self._bookkeeping.before_save, hook, prepend)

    def register_state_dict_post_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` on what is saved; it may return a replacement."""
        return _register(self._bookkeeping.after_save, hook, prepend)

    def register_load_state_dict_pre_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(optimizer, state_dict)` before loading; it may return a replacement."""
        return _register(self._bookkeeping.before_load, hook, prepend)

    def register_load_state_dict_post_hook(
        self, hook: Hook, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(optimizer)` after loading."""
        return _register(self._bookkeeping.after_load, hook, prepend)


def _is_differentiable(group: dict[str, Any]) -> bool:
    return bool(group.get("differentiable"))


def _entries(groups: list[dict[str, Any]]) -> Iterator[Any]:
    return (param for group in groups for param in group["params"])


def _split_names(params: Any) -> tuple[list[Any], list[str]]:
    if isinstance(params, set):
        raise TypeError(
            "optimizer parameters need to be organized in ordered collections, but the ordering "
            "of tensors in sets will change between runs. Please use a list instead."
        )
    entries = [params] if isinstance(params, Tensor) else list(params)
    names = [entry[0] for entry in entries if isinstance(entry, tuple)]
    if not names:
        return entries, []
    if len(names) != len(entries):
        raise ValueError(
            "all optimizer params should be with/without names. Some param names are missing"
        )
    return [entry[1] for entry in entries], names
