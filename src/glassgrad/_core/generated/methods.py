"""Written by `python -m tools.generate`: the base of Tensor."""


class TensorMethods:
    """Empty at run time, when `_api/binding.py` attaches the methods. See `methods.pyi`."""

    __slots__ = ()
