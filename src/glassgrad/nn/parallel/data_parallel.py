"""`DataParallel`, for programs that wrap their model in it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core import trees
from glassgrad._core.devices import DeviceLike
from glassgrad._core.tensor import Tensor
from glassgrad.nn.modules.module import Module

__all__ = ["DataParallel"]


def to_device(tree: Any, device: DeviceLike) -> Any:
    return trees.map_leaves(lambda x: x.to(device) if isinstance(x, Tensor) else x, tree)


class DataParallel(Module):
    """Run `module` on the whole batch. A process has one device, so there is nothing to split."""

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[DeviceLike] | None = None,
        output_device: DeviceLike = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        if device_ids is not None and len(device_ids) > 1:
            raise ValueError(
                f"glassgrad uses one GPU in a process, but device_ids is {list(device_ids)}. "
                "Use DistributedDataParallel, with a rank for each."
            )
        self.module = module
        self.device_ids = list(device_ids or ())

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        device = next((parameter.device for parameter in self.module.parameters()), None)
        if device is not None and device.type != "cpu":
            inputs, kwargs = to_device((inputs, kwargs), device)
        return self.module(*inputs, **kwargs)
