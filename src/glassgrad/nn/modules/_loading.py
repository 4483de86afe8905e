"""The work behind `Module.load_state_dict`."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

from glassgrad._core.errors import warn_at_user
from glassgrad._core.grad_mode import no_grad
from glassgrad._core.sites import printable
from glassgrad._core.tensor import Tensor
from glassgrad.nn.modules._ties import find_ties, tie_again
from glassgrad.nn.parameter import Parameter, is_lazy


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not (self.missing_keys or self.unexpected_keys):
            return "<All keys matched successfully>"
        return (
            f"_IncompatibleKeys(missing_keys={self.missing_keys}, "
            f"unexpected_keys={self.unexpected_keys})"
        )


_IncompatibleKeys.__module__ = "glassgrad.nn.modules.module"  # what pickles name


def load_tree(
    root: Any, state_dict: Mapping[str, Any], strict: bool, assign: bool
) -> _IncompatibleKeys:
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict)}.")
    keys = _IncompatibleKeys([], [])
    errors: list[str] = []
    metadata = getattr(state_dict, "_metadata", {})

    def load(module: Any, entries: dict[str, Any], prefix: str) -> None:
        local_metadata = dict(metadata.get(prefix[:-1], {}))
        if assign:
            local_metadata["assign_to_params_buffers"] = True
        module._load_from_state_dict(entries, prefix, local_metadata, True, *keys, errors)
        for name, child in module._modules.items():
            if child is not None:
                inner = f"{prefix}{name}."
                load(child, {k: v for k, v in entries.items() if k.startswith(inner)}, inner)
        for hook in module._load_state_dict_post_hooks.values():
            if hook(module, keys) is not None:
                raise AssertionError(
                    "Hooks registered with register_load_state_dict_post_hook are not expected "
                    "to return new values: change incompatible_keys in place."
                )

    ties = find_ties(root) if assign else []
    # A copy, because pre-hooks edit what they are given.
    load(root, OrderedDict(state_dict), "")
    tie_again(ties)
    mismatches = [
        f"{kind} key(s) in state_dict: " + ", ".join(f'"{name}"' for name in names) + ". "
        for kind, names in zip(("Missing", "Unexpected"), keys)
        if strict and names
    ]
    if mismatches or errors:
        heading = f"Error(s) in loading state_dict for {type(root).__name__}:"
        raise RuntimeError("\n\t".join(map(printable, [heading, *mismatches, *errors])))
    return keys


def load_tensor(
    module: Any, name: str, current: Tensor, key: str, value: object, assign: bool
) -> str | None:
    """Load one parameter or buffer. Return what went wrong, if anything."""
    if not isinstance(value, Tensor):
        return (
            f'While copying the parameter named "{key}", expected torch.Tensor or Tensor-like '
            f"object from checkpoint but received {type(value)}"
        )
    if is_lazy(value):
        return None if is_lazy(current) else f'"{key}" is uninitialized in the checkpoint.'
    if not is_lazy(current):
        if current.ndim == 0 and value.shape == (1,):
            value = value[0]
        if value.shape != current.shape:
            return (
                f"size mismatch for {key}: copying a param with shape {value.shape} from "
                f"checkpoint, the shape in current model is {current.shape}."
            )
    try:
        if not assign:
            if current.is_meta and not value.is_meta:
                warn_at_user(
                    f"for {key}: copying from a non-meta parameter in the checkpoint to a meta "
                    "parameter in the current model, which is a no-op. Pass assign=True to take "
                    "the checkpoint's tensors."
                )
            with no_grad():
                current.copy_(value)
        elif isinstance(current, Parameter):
            parameter = value if isinstance(value, Parameter) else Parameter(value, False)
            setattr(module, name, parameter.requires_grad_(current.requires_grad))
        else:
            setattr(module, name, value)
    except RuntimeError as error:
        return f'While copying the parameter named "{key}", an exception occurred: {error}'
    return None
