"""A node saves only what the gradients that are needed read."""

import numpy as np
import pytest
from support.table import DIFFERENTIABLE_OPS, as_tensors, cases, noise_like, outputs_of

import glassgrad as gg

# Which of these a gradient reads depends on the values, or on arguments that no sample has.
SOMETIMES_READ = {
    *[("angle", "self"), ("sgn", "self"), ("sgn", "result"), ("linalg_slogdet", "sign")],  # complex
    *[("pow_of_number", "exponent"), ("pow_tensor", "exponent")],  # at zero
    *[("xlogy", "self"), ("xlog1py", "self")],  # at zero
    *[("next_float", "self"), ("next_float", "other")],  # where they are equal
    # One order of the entries is for the second derivative.
    *[(op, by) for op in ("sparse_product", "sampled_product") for by in ("by_row", "by_column")],
}
# Tested on one sample that has no such vectors, or whose only one is constant.
SOMETIMES_READ |= {
    (op, name) for op in ("linalg_eig", "linalg_eigh") for name in ("self", "values", "vectors")
}


def spoiled(tensor, variant):
    if not tensor.is_floating_point() and not tensor.is_complex():
        return ~tensor if tensor.dtype is gg.bool else [tensor * 0, tensor * 0 + 1][variant % 2]
    return [-tensor * 1.5, tensor * 0, tensor * np.nan, tensor + 100][variant]


def gradients(op, case, position, create_graph, name=None, variant=0):
    """The gradient of one operand, with one saved value spoiled, and the names of those saved."""
    args, leaves = as_tensors(op, case, requires_grad=False)
    leaf = leaves[position].requires_grad_()
    outputs = [y for y in outputs_of(op, args) if y.requires_grad]
    node = outputs[0].grad_fn
    saved = [source for (source, _), value in zip(node._sources, node._saved) if value is not None]
    if name is not None:
        entries = getattr(node, f"_raw_saved_{name}")
        for entry in entries if isinstance(entries, tuple) else [entries]:
            if entry.data is not None:
                entry.register_hooks(lambda x: spoiled(x, variant), lambda x: x)
    seeds = [noise_like(y, 0) for y in outputs]
    (grad,) = gg.autograd.grad(outputs, leaf, seeds, None, create_graph, materialize_grads=True)
    return grad.numpy(force=True), saved


def is_read(op, case, position, name):
    for create_graph in (False, True):
        expected, _ = gradients(op, case, position, create_graph)
        for variant in range(4):
            try:
                actual, _ = gradients(op, case, position, create_graph, name, variant)
            except (RuntimeError, IndexError, ValueError):
                return True
            if not np.array_equal(actual, expected):
                return True
    return False


@pytest.mark.filterwarnings("ignore::glassgrad.GradientWarning")
@pytest.mark.parametrize("op", DIFFERENTIABLE_OPS, ids=lambda op: op.name)
def test_every_saved_value_changes_the_one_gradient_that_is_needed(op):
    saved, read = set(), set()
    for case in cases(op):
        for position in range(len(as_tensors(op, case)[1])):
            for name in gradients(op, case, position, False)[1]:
                saved.add((position, name))
                if (op.name, name) in SOMETIMES_READ or is_read(op, case, position, name):
                    read.add((position, name))

    assert saved == read


def test_a_product_with_a_constant_does_not_keep_the_weight():
    constant, weight = gg.ones(2, 3), gg.ones(3, 4, requires_grad=True)

    node = (constant @ weight).grad_fn

    assert node._saved_self is constant and node._saved_mat2 is None
