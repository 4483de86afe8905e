"""One model, trained on a different part of each batch by every rank."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core import trees
from glassgrad._core.devices import DeviceLike
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad.distributed._collectives import broadcast_together
from glassgrad.distributed._groups import ProcessGroup, resolve
from glassgrad.distributed._objects import exchange
from glassgrad.distributed.algorithms import Join
from glassgrad.nn.modules.module import Module
from glassgrad.nn.modules.sparse import Embedding, EmbeddingBag
from glassgrad.nn.parallel._reducer import Reducer
from glassgrad.nn.parallel.data_parallel import to_device

__all__ = ["DistributedDataParallel"]


class DistributedDataParallel(Module):
    """Keep copies of `module` in step: backward leaves the ranks' mean gradient in each `.grad`.

    Ranks may use different parameters in a step. `find_unused_parameters` is needed only if
    a rank may use none at all. `gradient_as_bucket_view` and `static_graph` are hints that
    change no result, and are not acted on.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[DeviceLike] | None = None,
        output_device: DeviceLike = None,
        dim: int = 0,
        broadcast_buffers: bool | None = None,
        init_sync: bool = True,
        process_group: ProcessGroup | None = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
    ) -> None:
        super().__init__()
        self.process_group = resolve(process_group)
        self.module = module
        trained = self._trained()
        if not trained:
            raise RuntimeError(
                "DistributedDataParallel is not needed when a module doesn't have any parameter "
                "that requires a gradient."
            )
        self.device = trained[0].device
        if device_ids and (len(device_ids) > 1 or self.device.type == "cpu"):
            raise ValueError(
                "device_ids can only be None, or name the one GPU that the module is on, "
                f"but it is {list(device_ids)} and the module is on {self.device}."
            )
        self.device_ids = list(device_ids) if device_ids else None
        self.broadcast_buffers = broadcast_buffers is None or broadcast_buffers
        self.find_unused_parameters = find_unused_parameters
        self.bucket_bytes_cap = int((25 if bucket_cap_mb is None else bucket_cap_mb) * 2**20)
        self.require_backward_grad_sync = True
        self.require_forward_param_sync = True
        if init_sync:
            self._check_same_model()
            self._copy_state_of(0)
        self._reducer = self._new_reducer()

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        recording = gg.is_grad_enabled()
        averaging = recording and self.require_backward_grad_sync
        # Checkpointing runs forward again in the middle of backward.
        if recording and local.state.backward_pass is None:
            self._reducer.prepare(averaging)
        if (join := self._reducer.join) is not None:
            active = join._announce(self._reducer, "forward", self.require_forward_param_sync)
        if self.require_forward_param_sync:
            self._broadcast_buffers(0 if join is None else active[-1])
        self.require_forward_param_sync = averaging
        if self.device_ids:
            inputs, kwargs = to_device((inputs, kwargs), self.device)
        result = self.module(*inputs, **kwargs)
        if averaging:
            for output in trees.leaves(result):
                if isinstance(output, Tensor) and output.grad_fn is not None:
                    output.register_hook(self._reducer.on_output_gradient)
        return result

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Let gradients pile up on each rank. The first step outside averages the total."""
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def join(
        self,
        divide_by_initial_world_size: bool = True,
        enable: bool = True,
        throw_on_early_termination: bool = False,
    ) -> Join:
        """A block in which ranks may take different numbers of steps.

        One that has finished adds zeros to the mean gradient, or is left out of it if
        `divide_by_initial_world_size` is false.
        """
        return Join(
            [self],
            enable,
            throw_on_early_termination,
            divide_by_initial_world_size=divide_by_initial_world_size,
        )

    def _stand_in(self, what: str, number: int, root: int) -> None:
        """Answer what the ranks that are still training have announced."""
        if what != "forward":
            self._reducer.stand_in(what, number)
        elif number:
            self._broadcast_buffers(root)

    def _copy_state_of(self, root: int) -> None:
        self._broadcast("parameters", self.module.parameters(), root)
        self._broadcast_buffers(root)

    def __getstate__(self) -> dict[str, Any]:
        if self.process_group is not resolve(None):
            raise RuntimeError(
                "DistributedDataParallel can be copied or pickled only with the default process "
                "group. Save its `module` instead."
            )
        return {k: v for k, v in vars(self).items() if k not in ("process_group", "_reducer")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, process_group=resolve(None))
        self._reducer = self._new_reducer()

    def _trained(self) -> list[Tensor]:
        return [parameter for parameter in self.module.parameters() if parameter.requires_grad]

    def _new_reducer(self) -> Reducer:
        tables = (m for m in self.module.modules() if isinstance(m, Embedding | EmbeddingBag))
        sparse = {id(table.weight) for table in tables if table.sparse}
        capacity, always = self.bucket_bytes_cap, self.find_unused_parameters
        return Reducer(self._trained(), sparse, self.process_group, capacity, always)

    def _check_same_model(self) -> None:
        mine = [
            f"{'' if p.requires_grad else 'frozen '}{p.dtype}{list(p.shape)}"
            for p in self.module.parameters()
        ]
        first, *others = exchange(self.process_group, "DistributedDataParallel()", mine)
        for rank, theirs in enumerate(others, 1):
            pairs = itertools.zip_longest(first, theirs, fillvalue="missing")
            for number, (expected, found) in enumerate(pairs):
                if expected != found:
                    raise RuntimeError(
                        f"DDP expects same model across all ranks, but parameter {number} is "
                        f"{expected} on rank 0 and {found} on rank {rank}."
                    )

    def _broadcast_buffers(self, root: int) -> None:
        if self.broadcast_buffers:
            self._broadcast("buffers", self.module.buffers(), root)

    def _broadcast(self, what: str, tensors: Iterable[Tensor], root: int) -> None:
        by_dtype: dict[gg.dtype, list[Tensor]] = {}
        for tensor in tensors:
            by_dtype.setdefault(tensor.dtype, []).append(tensor)
        for dtype, alike in by_dtype.items():
            size = sum(tensor.numel() for tensor in alike)
            description = f"broadcast(the model's {what}, {dtype.name}[{size}])"
            broadcast_together(self.process_group, description, alike, root, async_op=False)
