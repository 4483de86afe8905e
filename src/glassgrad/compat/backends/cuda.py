"""Choices among PyTorch's CUDA kernels, which glassgrad does not use."""

from types import SimpleNamespace

from glassgrad.compat.backends.cudnn import flags as sdp_kernel
from glassgrad.cuda import is_available as is_built

__all__ = [
    "enable_flash_sdp",
    "enable_math_sdp",
    "enable_mem_efficient_sdp",
    "is_built",
    "matmul",
    "sdp_kernel",
]

matmul = SimpleNamespace(allow_tf32=False)


def enable_flash_sdp(enabled: bool) -> None:
    """Do nothing: attention has one kernel."""


enable_math_sdp = enable_mem_efficient_sdp = enable_flash_sdp
