"""What a node saves, and when it lets go."""

import gc
import weakref

from support.checks import leaf
from support.library import torch


def test_saved_input_is_the_input_and_saved_result_only_shares_memory():
    x = leaf([1.0, 2.0])
    assert x.log().grad_fn._saved_self is x
    z = x.exp()
    result = z.grad_fn._saved_result
    assert result is not z and result.data_ptr() == z.data_ptr()
    assert result.grad_fn is z.grad_fn


def test_graph_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        z = leaf([1.0, 2.0]).exp()
        z[0] = z[1] * 2
        alive = weakref.ref(z)
        del z
        assert alive() is None
    finally:
        gc.enable()


def test_a_sum_and_a_difference_report_their_alpha():
    x = leaf([1.0])
    results = x + 1, x - x, torch.add(x, x, alpha=2)
    assert [result.grad_fn._saved_alpha for result in results] == [1, 1, 2]
