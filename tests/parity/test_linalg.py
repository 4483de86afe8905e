"""What the operator database leaves out: complex inputs, node names, strides and field names."""

import numpy as np
import pytest
import torch
from support.matrix_cases import CASES, matrices

import glassgrad as gg


@pytest.mark.parametrize("is_complex", [False, True], ids=["real", "complex"])
@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name, is_complex):
    def run(lib):
        a = lib.tensor(matrices(is_complex), requires_grad=True)
        result = CASES[name](lib, a)
        (grad,) = lib.autograd.grad((result**2 + result).real.sum(), a)
        return [x.detach().resolve_conj().numpy() for x in (result, grad)]

    for got, want in zip(run(gg), run(torch)):
        np.testing.assert_allclose(got, want, 1e-8, 1e-8, strict=True)


@pytest.mark.parametrize(
    "name",
    "cholesky_ex det eig eigh eigvalsh inv_ex lu_factor_ex matrix_exp pinv qr slogdet svd".split(),
)
def test_node_names_strides_and_fields(name):
    def describe(lib):
        a = lib.tensor(matrices(False), requires_grad=True)
        result = getattr(lib.linalg, name)(a @ a.mT)
        parts = result if isinstance(result, tuple) else [result]
        layouts = [(type(x.grad_fn).__name__, str(x.dtype), x.stride()) for x in parts]
        return layouts, getattr(result, "__match_args__", None)

    assert describe(gg) == describe(torch)
