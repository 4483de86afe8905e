"""Scalars, through TensorBoard's own writer, for where tensorboardX is not installed."""

from __future__ import annotations

import importlib
import time
from typing import Any


class ScalarWriter:
    def __init__(self, folder: str, purge_step: int | None, *options: Any) -> None:
        self._event = importlib.import_module("tensorboard.compat.proto.event_pb2").Event
        self._files = importlib.import_module("tensorboard.summary.writer.event_file_writer")
        self.logdir, self._options = folder, options
        self._file = self._files.EventFileWriter(folder, *options)
        if purge_step is not None:
            self._add(step=purge_step, session_log={"status": "START"})

    def _add(self, **fields: Any) -> None:
        if self._file is None:  # Writing after `close` starts another file.
            self._file = self._files.EventFileWriter(self.logdir, *self._options)
        self._file.add_event(self._event(**fields))

    def add_scalar(
        self, tag: str, scalar_value: Any, global_step: Any = None, walltime: float | None = None
    ) -> None:
        number = scalar_value.item() if hasattr(scalar_value, "item") else scalar_value
        self._add(
            wall_time=time.time() if walltime is None else walltime,
            step=None if global_step is None else int(global_step),
            summary={"value": [{"tag": tag, "simple_value": float(number)}]},
        )

    def flush(self) -> None:
        if self._file is not None:
            self._file.flush()

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None
