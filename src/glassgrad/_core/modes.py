"""Strict mode, in which PyTorch's refusals apply and no gradient warning is given."""

import os

from glassgrad._core.state import local

_strict_everywhere = os.environ.get("GLASSGRAD_STRICT") == "1"


def set_strict_everywhere(strict: bool) -> None:
    global _strict_everywhere
    _strict_everywhere = strict


def is_strict() -> bool:
    return _strict_everywhere or local.state.strict
