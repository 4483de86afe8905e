"""An op's declared kernel beside its body."""

import numpy as np
from support.layouts import assert_agree, on_numpy, on_threads

from glassgrad._core.tensor import wrap
from glassgrad._dispatch.forms import laid_out
from glassgrad._graph.op import OPS


def assert_matches_body(name, threads, *args, **rounding):
    """The kernel takes the call, and gives the body's values in the declared layout."""
    op = OPS[name]
    with on_threads(int(threads)):
        got = op.kernel.on_arrays(*args)
    with on_numpy():
        want = op.body(np, *args)
    tensors = [wrap(each) if isinstance(each, np.ndarray) else each for each in args]
    results = zip(*(r if isinstance(r, tuple) else (r,) for r in (got, want)), strict=True)
    for position, (one, other) in enumerate(results):
        if other is None:
            assert one is None
            continue
        if other.dtype.kind == "f":
            assert_agree(one, other, **rounding)
        else:
            np.testing.assert_array_equal(one, other, strict=True)
        assert one.strides == laid_out(one, op, position, tensors).strides
    return got
