"""`torch.version`: glassgrad is built against no GPU toolkit."""

from glassgrad.compat.torch_version import __version__

__all__ = ["__version__", "cuda", "debug", "hip", "xpu"]

cuda: str | None = None
hip: str | None = None
xpu: str | None = None
debug = False
