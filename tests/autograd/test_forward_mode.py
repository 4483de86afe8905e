import gc
import threading
import weakref

import pytest

import glassgrad as gg
from glassgrad.autograd import Function, gradcheck, gradgradcheck
from glassgrad.autograd.forward_ad import dual_level, make_dual, unpack_dual


def leaf(*values):
    return gg.tensor(values, dtype=gg.float64, requires_grad=True)


def dual(*values):
    return make_dual(gg.tensor(values), gg.ones(len(values)))


def tangent(tensor):
    found = unpack_dual(tensor).tangent
    return None if found is None else found.tolist()


def recurrence(w):
    out = gg.zeros(4, dtype=w.dtype)
    for i in range(4):
        out[i] = gg.tanh(gg.dot(out[:i], w[:i]) + w[i])
    return out


def write_through_a_transpose(w):
    base = gg.ones(2, 2, dtype=w.dtype)
    column = base.t()[1]
    base.view(-1)[1:3] = w[:2]
    column.mul_(w[2:])
    return base.exp(), column


def overwrite_saved_values(w):
    h = w.exp()
    squares = h * h
    h.sin_().add_(w)
    h[1:] = h[:-1].clone()
    return squares * h


def indexed_writes(w):
    h = w * 2
    h[gg.tensor([0, 0, 2])] = w[:3] ** 2
    h.index_put_((gg.tensor([1, 1]),), w[2:].sin(), accumulate=True)
    h[h > 10] = 0
    return h[gg.tensor([3, 0, 1, 1])] * h


def reshape_in_place(w):
    h = (w * w).view(2, 2).clone()
    h.t_().unsqueeze_(0)
    return h * w[:2]


def pieces(w):
    h = w * w
    first, second = h.chunk(2)
    first.mul_(second)
    return gg.stack([*h.unbind(), h.as_strided((2,), (2,), 1).sum(), h.unfold(0, 2, 1).sum()])


def complex_parts(w):
    z = gg.view_as_complex(w.view(2, 2) * 1)
    z.imag.mul_(w[:2])
    return (z * z.conj().exp()).abs(), z.real


@pytest.mark.parametrize(
    "program",
    [
        recurrence,
        write_through_a_transpose,
        overwrite_saved_values,
        indexed_writes,
        reshape_in_place,
        pieces,
        complex_parts,
    ],
)
def test_tangents_go_through_views_and_writes_and_their_backward(program):
    w = leaf(0.3, -0.7, 1.1, 0.5)
    assert gradcheck(program, w, check_forward_ad=True)
    assert gradgradcheck(program, w, check_fwd_over_rev=True, check_rev_over_rev=False)

    def directional(w, v):
        with dual_level():
            result = program(make_dual(w, v))
            return unpack_dual(result[0] if isinstance(result, tuple) else result).tangent

    assert gradcheck(directional, (w, leaf(1.0, 2.0, -1.0, 0.5)))


@dual_level()
def test_dual_shares_memory_with_its_parts_and_leaves_the_primal_plain():
    values, direction = gg.ones(2), gg.ones(2)
    x = make_dual(values, direction)
    x.mul_(3)
    assert unpack_dual(x).tangent is direction
    assert values.tolist() == direction.tolist() == [3, 3]
    assert tangent(values) is tangent(unpack_dual(x).primal[:1]) is tangent(x.detach()) is None
    assert repr(x) == "tensor([3., 3.], tangent=tensor([3., 3.]))"


@dual_level()
def test_result_does_not_share_its_tangent_with_an_operand():
    x = dual(1.0, 2.0)
    (x + 1).mul_(5)
    assert tangent(x) == [1, 1]


@dual_level()
def test_what_clears_a_tangent():
    assert tangent(dual(1.0).zero_()) == tangent(dual(1.0).normal_()) == [0]
    assert tangent((dual(1.0) * 2).detach_()) is tangent(dual(1.0).long()) is None
    x = dual(1.0)
    with gg.no_grad():
        kept = x * 2
    with gg.inference_mode():
        dropped = x * 2
    assert (tangent(kept), tangent(dropped)) == ([2], None)


@dual_level()
def test_dropout_drops_the_same_elements_of_the_tangent():
    y = gg.nn.functional.dropout(dual(*[1.0] * 50))
    assert tangent(y) == y.tolist()


@pytest.mark.parametrize(
    "program",
    [
        lambda w: gg.linalg.eigvalsh(w.outer(w.sin()) + w.sin().outer(w) + w.diag()),
        lambda w: gg.linalg.eigvals(w.view(2, 2)).abs(),
        lambda w: gg.linalg.svdvals(w.view(2, 2)),
        lambda w: w.as_subclass(gg.Tensor) * w,
    ],
)
def test_function_that_takes_a_shortcut_without_a_graph_still_carries_tangents(program):
    assert gradcheck(program, leaf(0.3, -0.7, 1.1, 0.5), check_forward_ad=True)


def test_view_from_before_the_level_sees_a_write_to_its_base():
    base = gg.zeros(3)
    tail = base[1:]
    with dual_level():
        base[:2] = dual(1.0, 2.0)
        assert tangent(tail) == [1, 0]
    with dual_level():
        assert tangent(tail) is None


def test_levels_nest_except_in_strict_mode():
    with dual_level():
        x = dual(2.0)
        with dual_level():
            first = unpack_dual(make_dual(x, gg.ones(1)) ** 3).tangent
        assert (first.item(), tangent(first)) == (12, [12])
        with (
            gg.autograd.strict(),
            pytest.raises(RuntimeError, match="Nested forward"),
            dual_level(),
        ):
            pass


def test_tangent_dies_with_its_tensor_or_its_level():
    gc.disable()
    try:
        with dual_level():
            kept, dropped = dual(1.0) * 2, dual(1.0) * 2
            alive = [weakref.ref(unpack_dual(y).tangent) for y in (kept, dropped)]
            del dropped
            assert [reference() is None for reference in alive] == [False, True]
        assert alive[0]() is None
    finally:
        gc.enable()


@dual_level()
def test_each_thread_has_levels_of_its_own():
    seen = []
    thread = threading.Thread(target=dual_level()(lambda: seen.append(tangent(dual(3.0) ** 2))))
    thread.start()
    thread.join()
    assert seen == [[6]]


@pytest.mark.parametrize(
    ("misuse", "error", "phrase"),
    [
        (lambda: make_dual(gg.ones(2), gg.ones(3)), RuntimeError, "different size"),
        (lambda: make_dual(gg.tensor(1), gg.tensor(1.0)), ValueError, "Expected primal to be"),
        (lambda: make_dual(dual(1.0), gg.ones(1)), RuntimeError, "already has a forward gradient"),
        (lambda: make_dual(gg.ones(1), dual(1.0)), RuntimeError, "itself has a forward gradient"),
        (
            lambda: gg.autograd.strict()(gg.add)(dual(1.0), 1, out=gg.ones(1)),
            NotImplementedError,
            "out= function",
        ),
    ],
)
def test_misuse_is_named(misuse, error, phrase):
    with dual_level(), pytest.raises(error, match=phrase):
        misuse()


def test_make_dual_needs_a_level():
    with pytest.raises(RuntimeError, match="no level exists"):
        dual(1.0)


class Product(Function):
    @staticmethod
    def forward(a, b, scale):
        return a * b * scale, "label"

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs[:2])
        ctx.save_for_forward(*inputs[:2])
        ctx.scale = inputs[2]

    @staticmethod
    def backward(ctx, grad, _):
        a, b = ctx.saved_tensors
        return grad * b * ctx.scale, grad * a * ctx.scale, None

    @staticmethod
    def jvp(ctx, da, db, _):
        a, b = ctx.saved_tensors
        return (da * b + a * db) * ctx.scale, None


def test_function_gives_its_own_tangents_at_every_order():
    def cube(x):
        return Product.apply(x.exp(), x, 3)[0]

    assert gradcheck(
        lambda a, b: Product.apply(a, b, 2)[0], (leaf(2.0), leaf(3.0)), check_forward_ad=True
    )
    assert gradgradcheck(cube, leaf(0.5), check_fwd_over_rev=True)
    assert gg.func.jacfwd(gg.func.jacfwd(cube))(gg.tensor(0.0)).item() == 6


def custom(forward, jvp=None):
    methods = {"forward": staticmethod(forward)} | (
        {"jvp": staticmethod(lambda _, t: jvp(t))} if jvp else {}
    )
    return type("Custom", (Function,), methods).apply


def doubled_in_place(ctx, x):
    ctx.mark_dirty(x)
    return x.mul_(2)


def not_differentiable(ctx, x):
    ctx.mark_non_differentiable(y := x * 2)
    return y


@dual_level()
def test_function_that_writes_or_views_does_the_same_to_the_tangent():
    x = dual(1.0, 2.0) * 1
    custom(doubled_in_place, lambda t: t.mul_(2))(x[:1])
    assert tangent(x) == [2, 1]
    assert tangent(custom(lambda _, x: x[1:], lambda t: t[1:])(x)) == [1]


@pytest.mark.parametrize(
    ("forward", "jvp", "phrase"),
    [
        (lambda _, x: x * 2, None, "must implement the jvp function"),
        (lambda _, x: x * 2, lambda t: (t, t), r"invalid number of forward gradients \(expected 1"),
        (lambda _, x: x * 2, lambda t: t[:1], "different size"),
        (lambda _, x: x, lambda t: t * 2, "jvp is not returning a view"),
        (doubled_in_place, lambda t: t * 2, "not modifying the forward mode gradients inplace"),
        (not_differentiable, lambda t: t * 2, "should return None at that position"),
    ],
)
def test_wrong_jvp_is_named(forward, jvp, phrase):
    with dual_level(), pytest.raises(RuntimeError, match=phrase):
        custom(forward, jvp)(dual(1.0, 2.0))
