"""`torch.multiprocessing`: Python's module, and `spawn`. Tensors cross processes by copy."""

from __future__ import annotations

import multiprocessing
import multiprocessing.connection
from collections.abc import Callable
from typing import Any

from glassgrad._namespace import lacks

__all__ = ["ProcessExitedException", "set_sharing_strategy", "spawn", *multiprocessing.__all__]


class ProcessExitedException(Exception):
    """A process that `spawn` started has failed."""


def spawn(
    fn: Callable[..., object],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> None:
    """Run `fn(i, *args)` in `nprocs` processes and wait. If one fails, end the others and raise."""
    if not join:
        raise NotImplementedError("glassgrad's spawn always waits. Use Process for join=False.")
    context: Any = multiprocessing.get_context(start_method)
    running = {}
    try:
        for index in range(nprocs):
            process = context.Process(target=fn, args=(index, *args), daemon=daemon)
            process.start()
            running[process.sentinel] = index, process
        while running:
            index, process = running.pop(multiprocessing.connection.wait(list(running))[0])
            process.join()
            if process.exitcode:
                raise ProcessExitedException(
                    f"process {index} terminated with exit code {process.exitcode}"
                )
    finally:
        for _, process in running.values():
            process.kill()
            process.join()


def set_sharing_strategy(new_strategy: str) -> None:
    """Do nothing: no tensor holds a file descriptor."""


def __getattr__(name: str) -> Any:
    if name not in multiprocessing.__all__:
        raise AttributeError(lacks(f"torch.multiprocessing.{name}"))
    return getattr(multiprocessing, name)
