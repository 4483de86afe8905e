from support.devices import cupy, traffic  # noqa: F401
