"""The same values, laid out in memory in different ways. `library` is glassgrad or PyTorch."""


def _in_order(x, order):
    inverse = sorted(range(x.ndim), key=order.__getitem__)
    return x.permute(order).contiguous().permute(inverse)


def _transposed(library, x):
    return x.mT.contiguous().mT if x.ndim > 1 else x


def _permuted(library, x):
    return _in_order(x, [*range(1, x.ndim), 0]) if x.ndim > 1 else x


def _channels_last(library, x):
    return _in_order(x, [0, *range(2, x.ndim), 1]) if x.ndim > 2 else x


def _gapped(library, x):
    return library.stack([x, x], -1)[..., 0]


def _gapped_and_transposed(library, x):
    return _gapped(library, x.mT.contiguous()).mT if x.ndim > 1 else _gapped(library, x)


def _expanded(library, x):
    """This one changes the values: all rows are the first."""
    return _transposed(library, x)[:1].expand(x.shape) if x.ndim and len(x) else x


ARRANGEMENTS = {
    "contiguous": lambda library, x: x,
    "transposed": _transposed,
    "permuted": _permuted,
    "channels last": _channels_last,
    "gapped": _gapped,
    "gapped and transposed": _gapped_and_transposed,
    "expanded": _expanded,
}
