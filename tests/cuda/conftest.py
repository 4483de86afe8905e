from support.devices import cupy, kernels, traffic  # noqa: F401
