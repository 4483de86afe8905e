"""`torch.backends`. Their flags can be set and read, and have no effect."""

from glassgrad.compat.backends import cpu, cuda, cudnn, mkl, mkldnn, mps, opt_einsum

__all__ = ["cpu", "cuda", "cudnn", "mkl", "mkldnn", "mps", "opt_einsum"]
