"""`torch.onnx`, for programs that import it and export only on request. There is no exporter."""

from glassgrad._namespace import lazy_attributes

__all__ = ["is_in_onnx_export"]


def is_in_onnx_export() -> bool:
    """Return False."""
    return False


__getattr__ = lazy_attributes(__name__, path="onnx")
