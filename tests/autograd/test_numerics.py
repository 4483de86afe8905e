"""Gradients at awkward points."""

import gc

import pytest
from support.checks import (
    F64,
    NAN,
    close,
    const,
    leaf,
)
from support.library import torch


@pytest.mark.filterwarnings("ignore:A NaN reached")
def test_where_over_sqrt_keeps_nan_and_the_guarded_form_works():
    """Get PyTorch's NaN from an unselected sqrt branch, and a clean gradient once it is guarded."""
    x = leaf([-9.0, 0.0, 4.0])
    torch.where(x > 0, x.sqrt(), 2 * x).sum().backward()
    close(x.grad, [NAN, NAN, 0.25])
    x.grad = None
    guarded = torch.where(x > 0, x, torch.ones_like(x))
    torch.where(x > 0, guarded.sqrt(), 2 * x).sum().backward()
    close(x.grad, [2.0, 2.0, 0.25])


def test_norm_of_a_zero_row_has_zero_gradient():
    """Penalise row norms when one row is exactly zero."""
    x = leaf([[0.0, 0.0], [3.0, 4.0]])
    x.norm(dim=1).sum().backward()
    close(x.grad, [[0.0, 0.0], [0.6, 0.8]])


def test_mse_of_float32_prediction_and_float64_target():
    """Train a float32 model against float64 targets."""
    prediction = torch.tensor([1.0, 4.0], dtype=torch.float32, requires_grad=True)
    loss = torch.nn.functional.mse_loss(prediction, const([0.5, 1.0]))
    loss.backward()
    assert loss.dtype == F64 and prediction.grad.dtype == torch.float32
    close(prediction.grad, [0.5, 3.0])


def test_second_derivative_of_product_with_two_zeros():
    """Get the curvature of a product in which two factors are zero."""
    x = leaf([0.0, 4.0, 0.0, 0.5])
    (slope,) = torch.autograd.grad(x.prod(), x, create_graph=True)
    (curvature,) = torch.autograd.grad((slope * const([1.0, 2.0, 3.0, 4.0])).sum(), x)
    close(curvature, [6.0, 0.0, 2.0, 0.0])


def test_very_long_chain_runs_backward_and_is_freed():
    """Differentiate and then drop a simulation of twenty thousand steps."""
    x = leaf(1.0)
    y = x
    for _ in range(20_000):
        y = y * 1.0001
    y.backward()
    del y
    gc.collect()
    close(x.grad, 7.38831728)
