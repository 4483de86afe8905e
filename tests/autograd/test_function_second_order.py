"""A Function whose backward is not all recorded, inside a second derivative."""

import numpy as np
import pytest
from support.checks import close, const, leaf, names, next_line, warned
from support.library import strict, torch

grad, Function = torch.autograd.grad, torch.autograd.Function
once_differentiable = torch.autograd.function.once_differentiable
pytestmark = pytest.mark.filterwarnings("error")


def saving_cube(ctx, x):
    ctx.save_for_backward(x)
    return x**3


def function(backward, forward=saving_cube):
    members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Custom", (Function,), members).apply


def on_input(formula):
    return lambda ctx, g: formula(ctx.saved_tensors[0], g)


def curvature(custom, x):
    (slope,) = grad((custom(x) + x * x).sum(), x, create_graph=True)
    return grad(slope.sum(), x)[0]


@pytest.mark.beyond
@pytest.mark.parametrize("route", ["backward", "grad"])
@pytest.mark.parametrize("outer", [lambda y: y, lambda y: y * leaf(1.0)])
def test_once_differentiable_refuses_with_the_line(route, outer):
    x, cube = leaf(2.0), function(once_differentiable(on_input(lambda x, g: 3 * x**2 * g)))
    apply_at = next_line()
    energy = outer(cube(x)) + x * x
    (force,) = grad(energy, x, create_graph=True)
    close(force, 16.0)
    with pytest.raises(RuntimeError, match="differentiate twice") as caught:
        force.backward() if route == "backward" else grad(force, x)
    names(str(caught.value), apply_at)


@torch.no_grad()
def unrecorded(x, g):
    return 3 * x**2 * g


def by_a_graph_of_its_own(x, g, create_graph=False):
    inner = x.detach().requires_grad_()
    with torch.enable_grad():
        return grad(inner**3, inner, g, create_graph=create_graph)[0]


def by_an_inner_backward(x, g):
    inner = x.detach().requires_grad_()
    with torch.enable_grad():
        (inner**3).backward(g)
    return inner.grad


def into_a_buffer(x, g):
    result = torch.zeros_like(x)
    result.numpy()[:] = 3 * x.detach().numpy() ** 2
    return result * g


def keeping_an_array(ctx, x):
    ctx.slope = 3 * x.detach().numpy() ** 2
    return x**3


def keeping_a_number(ctx, x):
    ctx.slope = 3 * x.item() ** 2
    return x**3


def saving_from(convert):
    def forward(ctx, x):
        ctx.save_for_backward(convert(3 * x.detach().numpy() ** 2))
        return x**3

    return forward


def saving_a_graph(ctx, x):
    with torch.enable_grad():
        inner = x.detach().requires_grad_()
        ctx.save_for_backward(inner, inner**3)
    return x**3


FORMULAS = {
    "no_grad": unrecorded,
    "detach": lambda x, g: 3 * x.detach() ** 2 * g,
    "half detached": lambda x, g: 3 * x * x.detach() * g,
    "data": lambda x, g: 3 * x.data[:] ** 2 * g,
    "in place": lambda x, g: g.clone().mul_((3 * x**2).detach()),
    "from_numpy": lambda x, g: torch.from_numpy(3 * x.detach().numpy() ** 2 * g.numpy()),
    "tensor": lambda x, g: torch.tensor(3 * x.detach().numpy() ** 2) * g,
    "buffer": into_a_buffer,
    "item": lambda x, g: 3 * x.item() ** 2 * g,
    "tolist": lambda x, g: const([3 * v**2 for v in x.tolist()]) * g,
    "inner grad": by_a_graph_of_its_own,
    "inner recorded grad": lambda x, g: by_a_graph_of_its_own(x, g, create_graph=True),
    "inner backward": by_an_inner_backward,
}
UNRECORDED = {name: (on_input(formula),) for name, formula in FORMULAS.items()} | {
    "kept array": (lambda ctx, g: torch.from_numpy(ctx.slope) * g, keeping_an_array),
    "kept number": (lambda ctx, g: ctx.slope * g, keeping_a_number),
    "saved from_numpy": (on_input(lambda slope, g: slope * g), saving_from(torch.from_numpy)),
    "saved tensor": (on_input(lambda slope, g: slope * g), saving_from(torch.tensor)),
    "saved graph": (lambda ctx, g: grad(*ctx.saved_tensors[::-1], g, True), saving_a_graph),
}


@pytest.mark.beyond
@pytest.mark.parametrize("how", UNRECORDED)
def test_backward_that_loses_history_warns_with_the_line(how):
    x, cube = leaf([2.0]), function(*UNRECORDED[how])
    apply_at = next_line()
    energy = (cube(x) + x * x).sum()
    close(grad(energy, x, retain_graph=True)[0], [16.0])
    texts = warned("OverwrittenValueWarning", lambda: grad(grad(energy, x, create_graph=True), x))
    (text,) = texts
    names(text, apply_at)


@pytest.mark.beyond
def test_linear_backward_that_loses_the_history_of_its_gradient():
    double = function(lambda ctx, g: torch.from_numpy(g.detach().numpy() * 2), lambda ctx, x: x * 2)
    x = leaf([2.0])
    close(curvature(double, x), [2.0])
    assert warned("OverwrittenValueWarning", lambda: curvature(lambda x: double(x) ** 2, x))
    with strict():
        close(curvature(lambda x: double(x) ** 2, x), [2.0])


@pytest.mark.beyond
@pytest.mark.parametrize("how", ["no_grad", "detach", "from_numpy", "item"])
@pytest.mark.parametrize("create_graph", [False, True])
def test_forward_mode_over_such_a_backward(how, create_graph):
    class Cube(Function):
        forward = staticmethod(lambda ctx, x: (ctx.save_for_forward(x), saving_cube(ctx, x))[1])
        backward = staticmethod(*UNRECORDED[how])
        jvp = staticmethod(on_input(lambda x, tangent: 3 * x**2 * tangent))

    forward_ad, found = torch.autograd.forward_ad, []
    with forward_ad.dual_level():
        x = forward_ad.make_dual(leaf([2.0]), const([1.0]))
        energy = (Cube.apply(x) + x * x).sum()
        texts = warned(
            "OverwrittenValueWarning",
            lambda: found.extend(grad(energy, x, None, None, create_graph)),
        )
        # Grad mode does not stop tangents.
        assert len(texts) == (how != "no_grad")
        close(forward_ad.unpack_dual(found[0]).tangent, [14.0 if how == "no_grad" else 2.0])


def with_a_log(x, g):
    assert g.norm().item() + x.detach().numpy().sum() > 0 and repr(x)
    return 3.0 * x**2 * g


@torch.no_grad()
def positive(x):
    return (x > 0).to(x.dtype)


def by_a_second_function(x, g):
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return torch.from_numpy(3 * x.detach().numpy() ** 2)

    return function(on_input(lambda x, g: 6 * x * g), forward)(x) * g


@pytest.mark.parametrize(
    ("backward", "expected"),
    [
        (on_input(lambda x, g: 3 * x**2 * g), 12),
        (on_input(with_a_log), 12),
        (on_input(by_a_second_function), 12),
        (on_input(lambda x, g: function(lambda ctx, g: g, lambda ctx, x: x)(3 * x**2) * g), 12),
        (on_input(lambda x, g: grad(x**3, x, g, create_graph=True)), 12),
        (on_input(lambda x, g: (x - x.max().detach()).softmax(0) * 3 * x**2 * g), 12),
        (on_input(lambda x, g: positive(x) * g), 0),
        (on_input(lambda x, g: x.detach().sign() * g), 0),
        (on_input(lambda x, g: torch.from_numpy(x.detach().numpy() > 0) * g), 0),
        (on_input(lambda x, g: (x.max().item(), g * 2.0)[1]), 0),
        (once_differentiable(on_input(lambda x, g: g * (x > 0))), 0),
        (once_differentiable(lambda ctx, g: g * 2), 0),
    ],
)
def test_backward_that_loses_nothing_is_silent(backward, expected):
    close(curvature(function(backward), leaf([2.0])), [expected + 2.0])


def test_linear_map_in_numpy_with_constants_is_silent():
    matrix = np.array([[3.0]])

    def forward(ctx, x, gain):
        ctx.matrix, ctx.gain, ctx.half = matrix, gain.numpy(), 0.5
        return torch.from_numpy(matrix @ x.detach().numpy() * ctx.gain * ctx.half)

    def backward(ctx, g):
        return torch.from_numpy(ctx.matrix.T * ctx.gain) @ g * ctx.half, None

    linear = function(backward, forward)
    close(curvature(lambda x: linear(x, const([2.0])) ** 2, leaf([1.0])), [20.0])


@pytest.mark.parametrize("mark", [once_differentiable, lambda backward: backward])
def test_second_derivative_that_needs_none_of_the_lost_terms_is_silent(mark):
    x, w = leaf([2.0]), leaf([3.0])
    energy = (function(mark(on_input(unrecorded)))(x) + w * x * x).sum()
    (force,) = grad(energy, x, create_graph=True)
    close(grad(force, w)[0], [4.0])
