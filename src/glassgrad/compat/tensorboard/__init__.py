"""`torch.utils.tensorboard`: tensorboardX writes the event files, where it is installed."""

from __future__ import annotations

import functools
import importlib
import os
import socket
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Self

from glassgrad import _api as gg
from glassgrad._core.errors import warn_at_user
from glassgrad.compat.tensorboard._scalars import ScalarWriter

__all__ = ["SummaryWriter"]

_KINDS = (
    "audio custom_scalars embedding figure histogram histogram_raw hparams image "
    "image_with_boxes images mesh pr_curve pr_curve_raw scalar scalars text video"
)
_ADVICE = "To log every kind of event, `pip install tensorboardX`."
_METHODS = {f"add_{kind}" for kind in _KINDS.split()} | {"flush", "close"}


class SummaryWriter:
    """Write events for TensorBoard, through tensorboardX.

    With only TensorBoard itself, it writes scalars. It warns of whatever it does not write.
    """

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
    ) -> None:
        self._writer: Any = None
        run = f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}"
        self.log_dir = os.fspath(log_dir) if log_dir else os.path.join("runs", run)
        options = purge_step, max_queue, flush_secs, filename_suffix
        try:
            tensorboardx = importlib.import_module("tensorboardX")
        except ImportError:
            try:
                self._writer = ScalarWriter(self.log_dir, *options)
            except ImportError:
                warn_at_user(f"SummaryWriter will write nothing. {_ADVICE}", UserWarning)
        else:
            self._writer = tensorboardx.SummaryWriter(self.log_dir, "", *options)

    @property
    def file_writer(self) -> Any:
        """What takes the results of `summary.hparams`."""
        if hasattr(self._writer, "_get_file_writer"):
            return self._writer._get_file_writer()
        return SimpleNamespace(add_summary=lambda *args, **kwargs: self._call("add_hparams"))

    def _get_file_writer(self) -> Any:
        return self.file_writer

    def get_logdir(self) -> str:
        """Return the folder that holds the event files."""
        return self.log_dir

    def add_graph(self, *args: Any, **kwargs: Any) -> None:
        """Warn and write nothing: TensorBoard's graph view needs TorchScript."""
        warn_at_user("add_graph writes nothing. Use glassgrad.debug.draw.", UserWarning)

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name not in _METHODS:
            raise AttributeError(f"glassgrad lacks SummaryWriter.{name}")
        return functools.partial(self._call, name)

    def _call(self, method: str, /, *args: Any, **kwargs: Any) -> None:
        if hasattr(self._writer, method):
            getattr(self._writer, method)(*map(_plain, args), **_plain(kwargs))
        elif self._writer is not None:
            warn_at_user(f"SummaryWriter.{method} writes nothing. {_ADVICE}", UserWarning)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if not isinstance(value, gg.Tensor):
        return value
    # The writer's thread reads the array later, when training may have changed the tensor.
    array = (value.float() if value.dtype is gg.bfloat16 else value).detach().cpu().numpy()
    return array.copy()
