"""`torch.backends.cpu`."""

import importlib

__all__ = ["get_cpu_capability"]


def get_cpu_capability() -> str:
    """Return "AVX512", "AVX2" or "DEFAULT". torchvision picks how it resizes by this."""
    features = importlib.import_module("numpy._core._multiarray_umath").__cpu_features__
    return "AVX512" if features["AVX512_SKX"] else "AVX2" if features["AVX2"] else "DEFAULT"
