"""How a module holds its parameters, buffers and submodules, and how it lists them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from glassgrad._core.tensor import Tensor
from glassgrad.nn.modules._hooks import _global_registration_hooks
from glassgrad.nn.modules._lookup import REGISTRIES, add_shortcut, class_names
from glassgrad.nn.parameter import Buffer, Parameter

if TYPE_CHECKING:
    from glassgrad.nn.modules.module import Module

_KINDS = {"_parameters": "parameter", "_buffers": "buffer", "_modules": "module"}


class ModuleTree:
    """The half of `Module` that makes it a tree of named tensors."""

    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. None reserves the name."""
        self._check_name("_parameters", name)
        self._check_member("_parameters", name, param, Parameter)
        if param is not None and param.grad_fn is not None:
            raise ValueError(
                f"Cannot assign non-leaf Tensor to parameter '{name}'. "
                "Compute such a value in forward() instead."
            )
        self._store("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add state that moves with the module but is not trained, and is saved if `persistent`."""
        self._check_name("_buffers", name)
        self._check_member("_buffers", name, tensor, Tensor)
        self._store("_buffers", name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a submodule."""
        if module is not None and not isinstance(module, ModuleTree):
            raise TypeError(f"{type(module).__name__} is not a Module subclass")
        self._check_name("_modules", name)
        self._store("_modules", name, module)

    def register_module(self, name: str, module: Module | None) -> None:
        """Add a submodule, as `add_module` does."""
        self.add_module(name, module)

    def _check_initialized(self, registry: str) -> None:
        if registry not in self.__dict__:
            raise AttributeError(
                f"cannot assign {_KINDS[registry]} before Module.__init__() call: "
                f"call super().__init__() first in {type(self).__name__}.__init__"
            )

    def _check_name(self, registry: str, name: str) -> None:
        self._check_initialized(registry)
        kind = _KINDS[registry]
        if not isinstance(name, str):
            raise TypeError(f"{kind} name should be a string. Got {type(name).__name__}")
        if "." in name:
            raise KeyError(f'{kind} name can\'t contain ".", got: {name}')
        if not name:
            raise KeyError(f'{kind} name can\'t be empty string ""')
        if name not in self.__dict__[registry] and hasattr(self, name):
            raise KeyError(f"attribute '{name}' already exists")

    def _check_member(self, registry: str, name: str, value: object, expected: type) -> None:
        if value is not None and not isinstance(value, expected):
            kind = "child module" if registry == "_modules" else _KINDS[registry]
            wanted = "Module" if registry == "_modules" else expected.__name__
            raise TypeError(
                f"cannot assign '{type(value).__name__}' as {kind} '{name}' "
                f"({wanted} or None expected)"
            )

    def _store(self, registry: str, name: str, value: object) -> None:
        for hook in _global_registration_hooks[registry].values():
            if value is not None and (substitute := hook(self, name, value)) is not None:
                value = substitute
        self.__dict__[registry][name] = value

    def _forget(self, name: str, keeping: str) -> None:
        """Free `name` for the registry `keeping`, where it holds its place in the order."""
        self._check_initialized(keeping)
        self.__dict__.pop(name, None)
        for registry in REGISTRIES:
            if registry != keeping:
                self.__dict__[registry].pop(name, None)
        self._non_persistent_buffers_set.discard(name)

    def __getattr__(self, name: str) -> Any:
        state, cls = self.__dict__, type(self)
        for registry in REGISTRIES:
            if name in state.get(registry, ()):
                if cls.__getattr__ is ModuleTree.__getattr__:
                    add_shortcut(cls, registry, name)
                return state[registry][name]
        raise AttributeError(f"'{cls.__name__}' object has no attribute '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        state = self.__dict__
        if isinstance(value, Parameter):
            self._forget(name, keeping="_parameters")
            self.register_parameter(name, value)
        elif name in state.get("_parameters", ()):
            self.register_parameter(name, value)
        elif isinstance(value, ModuleTree):
            self._forget(name, keeping="_modules")
            self._store("_modules", name, value)
        elif name in state.get("_modules", ()):
            self._check_member("_modules", name, value, ModuleTree)
            self._store("_modules", name, value)
        elif isinstance(value, Tensor) and isinstance(value, Buffer):
            self._forget(name, keeping="_buffers")
            self.register_buffer(name, value, value.persistent)
        elif name in state.get("_buffers", ()):
            self._check_member("_buffers", name, value, Tensor)
            self._store("_buffers", name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        for registry in REGISTRIES:
            if name in self.__dict__[registry]:
                del self.__dict__[registry][name]
                self._non_persistent_buffers_set.discard(name)
                return
        super().__delattr__(name)

    def __dir__(self) -> list[str]:
        members = (name for registry in REGISTRIES for name in self.__dict__[registry])
        names = {*class_names(type(self)), *self.__dict__, *members}
        return sorted(name for name in names if not name[0].isdigit())

    def _get_name(self) -> str:
        return type(self).__name__

    def _get_member(self, name: str) -> Any:
        if not hasattr(self, name):
            raise AttributeError(f"{self._get_name()} has no attribute `{name}`")
        return getattr(self, name)

    def get_submodule(self, target: str) -> Module:
        """The submodule at a dotted path, such as "encoder.layers.0"."""
        module: Any = self
        for name in target.split(".") if target else ():
            module = module._get_member(name)
            if not isinstance(module, ModuleTree):
                raise AttributeError(f"`{name}` is not an nn.Module")
        found: Module = module
        return found

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Put `module` at a dotted path. With `strict`, only replace one that exists."""
        if not target:
            raise ValueError("Cannot set the submodule without a target name!")
        if not isinstance(module, ModuleTree):
            raise ValueError(f"`module` is not an nn.Module, found {type(module)}")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter at a dotted path."""
        path, _, name = target.rpartition(".")
        parameter = self.get_submodule(path)._get_member(name)
        if not isinstance(parameter, Parameter):
            raise AttributeError(f"`{name}` is not an nn.Parameter")
        return parameter

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        module = self.get_submodule(path)
        buffer: Tensor = module._get_member(name)
        if name not in module._buffers:
            raise AttributeError(f"`{name}` is not a buffer")
        return buffer

    def _named_members(
        self,
        get_members_fn: Callable[[Any], Iterable[tuple[str, Any]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        modules: Iterable[tuple[str, ModuleTree]] = [(prefix, self)]
        if recurse:
            modules = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate)
        seen: set[Tensor] = set()
        for path, module in modules:
            for name, member in get_members_fn(module):
                if member is not None and member not in seen:
                    if remove_duplicate:
                        seen.add(member)
                    yield f"{path}.{name}" if path else name, member

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter with its dotted path. A shared one comes once, by default."""
        return self._named_members(
            lambda module: module._parameters.items(), prefix, recurse, remove_duplicate
        )

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Each parameter, once."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Each buffer with its dotted path. A shared one comes once, by default."""
        return self._named_members(
            lambda module: module._buffers.items(), prefix, recurse, remove_duplicate
        )

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Each buffer, once."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Each direct submodule, once, with its name."""
        return self._named_members(lambda module: module._modules.items(), recurse=False)

    def children(self) -> Iterator[Module]:
        """Each direct submodule, once."""
        return (child for _, child in self.named_children())

    def named_modules(
        self: Any, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, parents first, with their dotted paths."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                path = f"{prefix}.{name}" if prefix else name
                yield from child.named_modules(memo, path, remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """This module and all below it, parents first."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))
