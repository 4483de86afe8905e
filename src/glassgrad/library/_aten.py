"""`ops.aten`: the public functions, under the names of PyTorch's built-in operators."""

from __future__ import annotations

from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._namespace import find
from glassgrad.library._operators import COMPOSITE, OpOverload, OpOverloadPacket, _OpNamespace
from glassgrad.library._recording import Kernel

# The rest of `nn.functional` differs from the operators in the order or meaning of arguments.
_FUNCTIONAL = frozenset(
    "gelu glu hardsigmoid hardswish hardtanh leaky_relu linear mish one_hot pad relu6 "
    "scaled_dot_product_attention silu softplus softshrink".split()
)


def _slice(self: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Tensor:
    whole = [slice(None)] * self.ndim
    whole[dim] = slice(start, end, step)
    return self[tuple(whole)]


def _function(name: str) -> Kernel:
    package, _, rest = name.partition("_")
    if name == "slice":
        return _slice
    if package in ("linalg", "special", "fft"):
        found = getattr(find(package, ""), rest, None)
    elif name in _FUNCTIONAL:
        found = find("nn.functional", name)
    else:
        found = vars(find("", "")).get(name) or getattr(Tensor, name, None)
    if not callable(found) or isinstance(found, type):
        raise NotImplementedError(f"glassgrad lacks torch.ops.aten.{name}.")
    function: Kernel = found
    return function


class _Packet(OpOverloadPacket):
    """One function takes the arguments of every overload."""

    def __getattr__(self, name: str) -> OpOverload:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._overloads:
            op = self._overloads[name] = OpOverload(self, name, None)
            op._kernels[COMPOSITE] = lambda *args, **kw: _function(self.__name__)(*args, **kw)
        return self._overloads[name]


class Aten(_OpNamespace):
    """It has every name, because libraries use these as the keys of tables as they load."""

    def __getattr__(self, name: str) -> OpOverloadPacket:
        if name.startswith("__"):
            raise AttributeError(name)
        packet: OpOverloadPacket = vars(self).setdefault(name, _Packet("aten", name))
        return packet
