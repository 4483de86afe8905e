"""The switch for the checks that a sparse tensor can do without."""

import contextlib


class check_sparse_tensor_invariants(contextlib.ContextDecorator):
    """Sets the default of `check_invariants`, which checks that indices are in order.

    Their bounds are checked whatever it says.
    """

    _enabled = False

    def __init__(self, enable: bool = True) -> None:
        self._wanted = enable
        self._before: list[bool] = []

    def __enter__(self) -> None:
        self._before.append(self.is_enabled())
        check_sparse_tensor_invariants._enabled = self._wanted

    def __exit__(self, *exception: object) -> None:
        check_sparse_tensor_invariants._enabled = self._before.pop()

    @staticmethod
    def is_enabled() -> bool:
        return check_sparse_tensor_invariants._enabled

    @staticmethod
    def enable() -> None:
        check_sparse_tensor_invariants._enabled = True

    @staticmethod
    def disable() -> None:
        check_sparse_tensor_invariants._enabled = False


def is_checking(check_invariants: bool | None) -> bool:
    if check_invariants is None:
        return check_sparse_tensor_invariants.is_enabled()
    return check_invariants
