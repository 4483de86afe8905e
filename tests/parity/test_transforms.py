"""`autograd.functional` and `func` give PyTorch's values, histories and refusals."""

import numpy as np
import pytest
import torch

import glassgrad as gg

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

FUNCTIONS = {
    "curved": lambda x: x.sin() * x.sum(),
    "linear": lambda x: 3 * x,
    "detached": lambda x: x.detach().clone(),
    "unrelated": lambda x: x.detach().clone().requires_grad_() * 1,
    "not a tensor": lambda x: "text",
    "pair": lambda x: (x.exp(), x),
}


def outcome(run, library):
    """The values and whether each has a history, or the error's type and opening words."""

    def describe(value):
        if isinstance(value, dict):
            return {key: describe(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return [describe(item) for item in value]
        return np.round(value.detach().numpy(), 9).tolist(), value.requires_grad

    try:
        return describe(run(library, library.tensor([0.5, 2.0], dtype=library.float64)))
    except (RuntimeError, TypeError, ValueError) as error:
        return type(error), str(error)[:60]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("kind", FUNCTIONS)
@pytest.mark.parametrize("name", gg.autograd.functional.__all__)
def test_functional(name, kind, create_graph, strict):
    def func(x):
        y = FUNCTIONS[kind](x)
        return y.sum() if "h" in name and hasattr(y, "sum") else y

    def run(library, x):
        vector = () if name in ("jacobian", "hessian") else (x * 3,)
        return getattr(library.autograd.functional, name)(func, x, *vector, create_graph, strict)

    assert outcome(run, gg) == outcome(run, torch)


def energy(x):
    return (x.sin() * x.cumsum(0)).logsumexp(0)


def tree(p, scale):
    return {"sum": (p["a"] * p["b"][0]).sum() * scale, "each": [p["a"].exp()]}


PROGRAMS = {
    "grad": lambda f, x: f.grad_and_value(energy)(x),
    "grad by a leaf": lambda f, x: f.grad_and_value(energy)(x.requires_grad_()),
    "grad with aux": lambda f, x: f.grad(lambda a, b: ((a * b).sum(), a * 2), (1, 0), True)(x, x),
    "grad of grad": lambda f, x: f.grad(lambda a: f.grad(energy)(a).square().sum())(x),
    "closure": lambda f, x: f.grad(lambda a: f.grad(lambda b: (a * b * b).sum())(x).sum())(x),
    "hessian": lambda f, x: f.hessian(energy)(x),
    "forward twice": lambda f, x: f.jacfwd(f.jacfwd(energy))(x),
    "reverse of forward": lambda f, x: f.jacrev(f.jacfwd(energy))(x),
    "third order": lambda f, x: f.jacfwd(f.jacrev(f.jacfwd(energy)))(x),
    "third order again": lambda f, x: f.jacrev(f.hessian(energy))(x),
    "forward twice over reverse": lambda f, x: f.jacfwd(f.hessian(energy))(x),
    "by the tangent": lambda f, x: f.grad(lambda v: f.jvp(f.grad(energy), (x,), (v,))[1].sum())(x),
    "jacrev of trees": lambda f, x: f.jacrev(tree)({"a": x, "b": [x * 2]}, 3),
    "jacfwd of trees": lambda f, x: f.jacfwd(tree, (0, 1))({"a": x, "b": [x * 2]}, x[0]),
    "vjp": lambda f, x: f.vjp(lambda a, b: (a * b, a), x, x)[1]((x, x)),
    "jvp with aux": lambda f, x: f.jvp(lambda a: (a.exp(), a), (x,), (x,), has_aux=True),
    "vmap of grad": lambda f, x: f.vmap(f.grad(energy), 1, 1)(x[:, None] * x.exp()),
    "grad of vmap": lambda f, x: f.grad(
        lambda a: f.vmap(lambda b, c: b * c, (0, None))(a, a).sum()
    )(x),
    "vmap of trees": lambda f, x: f.vmap(tree, ({"a": 0, "b": None}, None))({"a": x, "b": [x]}, 2),
    "not a scalar": lambda f, x: f.grad(lambda a: a)(x),
    "no aux": lambda f, x: f.grad(energy, has_aux=True)(x),
    "no such argument": lambda f, x: f.grad(energy, 1)(x),
    "wrong cotangents": lambda f, x: f.vjp(energy, x)[1]((x, x)),
    "uneven batch": lambda f, x: f.vmap(lambda a, b: a)(x, x[:1]),
    "random": lambda f, x: f.vmap(lambda a: a.clone().normal_())(x)[:0],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_func(name):
    def run(library, x):
        return PROGRAMS[name](library.func, x)

    ours, theirs = outcome(run, gg), outcome(run, torch)
    assert ours == theirs
