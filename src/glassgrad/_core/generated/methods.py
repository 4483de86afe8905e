"""Written by `python -m tools.generate`: the base of Tensor."""


class TensorMethods:
    """Empty at run time, when each method is bound where it is defined. See `methods.pyi`."""

    __slots__ = ()
