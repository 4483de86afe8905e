"""The choice among PyTorch's attention kernels. glassgrad has one."""

import contextlib
import enum
from collections.abc import Iterator, Sequence

from glassgrad._namespace import lazy_attributes as _lazy_attributes

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(enum.Enum):
    """The names of PyTorch's kernels."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


@contextlib.contextmanager
def sdpa_kernel(
    backends: SDPBackend | Sequence[SDPBackend], set_priority: bool = False
) -> Iterator[None]:
    """Run the block unchanged."""
    yield


__getattr__ = _lazy_attributes(__name__, path="nn.attention")
