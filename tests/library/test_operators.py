"""Operators that a program defines run, differentiate, and lose no gradient in silence."""

import copy
import pickle

import numpy as np
import pytest

import glassgrad as gg
from glassgrad import library, ops


@library.custom_op("tests::sine", mutates_args=())
def sine(x: gg.Tensor, scale: float = 1.0, *, shift: float = 0.0) -> gg.Tensor:
    return gg.from_numpy(np.asarray(scale * np.sin(x.numpy() + shift)))


def keep_angle(ctx, inputs, keyword_only_inputs, output):
    ctx.save_for_backward(inputs[0])
    ctx.scale, ctx.shift = inputs[1], keyword_only_inputs["shift"]


sine.register_autograd(
    lambda ctx, grad: (grad * ctx.scale * (ctx.saved_tensors[0] + ctx.shift).cos(), None),
    setup_context=keep_angle,
)


def leaf(*values):
    return gg.tensor(values, dtype=gg.float64, requires_grad=True)


def test_a_numpy_kernel_has_both_derivatives_of_its_formula():
    x = leaf(0.3, 1.2)

    assert sine(x).grad_fn.name() == "GeneratedBackwardFor_tests_sine_defaultBackward"
    assert gg.autograd.gradcheck(lambda x: ops.tests.sine(x, scale=3.0, shift=0.5), x)
    assert gg.autograd.gradgradcheck(ops.tests.sine.default, x)


def test_vmap_maps_the_kernel():
    x = gg.arange(6.0).view(3, 2)

    gg.testing.assert_close(gg.vmap(sine)(x), x.sin())
    gg.testing.assert_close(gg.vmap(gg.func.grad(lambda row: sine(row).sum()))(x), x.cos())


def test_lists_of_tensors_go_in_and_come_out():
    @library.custom_op("tests::scaled", mutates_args=())
    def scaled(k: int, xs: list[gg.Tensor]) -> tuple[list[gg.Tensor], int]:
        return [k * x for x in xs], k

    def backward(ctx, grads, _):
        assert ctx.needs_input_grad == (False, [True, False])
        return None, [3 * grads[0], None]

    scaled.register_autograd(backward)
    x = leaf(1.0)
    (first, second), k = scaled(3, [x, gg.ones(1)])
    (2 * first + second).backward()

    assert (x.grad.item(), k) == (6.0, 3)


def test_backward_needs_a_formula_with_a_gradient_for_each_tensor():
    @library.custom_op("tests::product", mutates_args=())
    def product(x: gg.Tensor, y: gg.Tensor) -> gg.Tensor:
        return x * y

    with pytest.raises(RuntimeError, match="no autograd formula was registered"):
        product(leaf(1.0), leaf(2.0)).backward()
    product.register_autograd(lambda ctx, grad: grad)
    with pytest.raises(RuntimeError, match=r"expected 2, got 1"):
        product(leaf(1.0), leaf(2.0)).backward()


def test_forward_mode_is_refused_and_not_dropped():
    with pytest.raises(NotImplementedError, match="jvp"):
        gg.func.jvp(sine, (gg.ones(2),), (gg.ones(2),))


def test_a_write_is_counted_and_ends_a_history():
    @library.custom_op("tests::double_", mutates_args=["x"])
    def double_(x: gg.Tensor) -> None:
        x.numpy()[...] *= 2

    plain, tracked = gg.ones(1), leaf(1.0) + 1
    double_(plain)
    double_(tracked)

    assert (plain.item(), plain._version, tracked.item()) == (2.0, 1, 4.0)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        tracked.backward()
    with pytest.raises(RuntimeError, match="non-functional"):
        double_.register_autograd(lambda ctx, grad: grad)


def test_meta_tensors_take_the_fake_kernel():
    op = library.custom_op("tests::twice", lambda x: x.repeat(2), mutates_args=())
    x = gg.empty(3, device="meta")

    with pytest.raises(RuntimeError, match="no fake impl"):
        op(x)
    op.register_fake(lambda x: x.new_empty(2 * len(x)))
    assert op(x).shape == (6,)


def test_autocast_casts_as_registered():
    op = library.custom_op("tests::gram", lambda x: x @ x, mutates_args=())
    op.register_autocast("cpu", gg.float32)

    with gg.autocast("cpu"):
        assert op(gg.eye(2).bfloat16()).dtype == gg.float32
        assert gg.is_autocast_enabled("cpu")


def test_a_library_picks_overloads_and_warns_of_a_lost_gradient():
    lib = library.Library("older", "DEF")
    lib.define("add.Tensor(Tensor(a -> *) x, Tensor y) -> Tensor")
    lib.define("add.Scalar(Tensor x, float y=1., *, int[] unused=[1, 2]) -> Tensor")
    lib.impl("add.Tensor", lambda x, y: x + y)
    lib.impl("add.Scalar", lambda x, y, unused: x.detach() + y, "CPU")
    x = leaf(1.0)

    ops.older.add(x, x).backward()
    with pytest.warns(gg.GradientWarning, match="older::add.Scalar"):
        ops.older.add(x, 2.0).backward()
    assert (x.grad.item(), ops.older.add(x).item()) == (2.0, 2.0)
    with pytest.raises(RuntimeError, match="multiple times"):
        lib.define("add.Tensor(Tensor x) -> Tensor")
    lib._destroy()
    assert not hasattr(ops.older, "add")


def test_aten_names_are_keys_and_call_the_public_functions():
    x = gg.arange(4.0)

    assert ops.aten.add.Tensor(x, x, alpha=2).tolist() == [0, 3, 6, 9]
    assert ops.aten.slice.Tensor(x, 0, 1, 3).tolist() == [1, 2]
    assert {ops.aten.unheard_of.default: 1}[ops.aten.unheard_of.default] == 1
    with pytest.raises(NotImplementedError, match="lacks torch.ops.aten.unheard_of"):
        ops.aten.unheard_of(x)


def test_operators_survive_copying():
    assert copy.deepcopy(sine) is sine
    assert pickle.loads(pickle.dumps(ops.tests.sine.default)) is ops.tests.sine.default


def test_a_compiled_library_is_refused():
    with pytest.raises(OSError, match="compiled against PyTorch"):
        ops.load_library("libextension.so")
