"""`vmap` runs its function once, composes, and falls back to a loop that leaves no trace."""

import queue
import typing

import pytest

import glassgrad as gg
from glassgrad import func, nn
from glassgrad.autograd import Function, functional
from glassgrad.nn import functional as F
from glassgrad.testing import assert_close
from glassgrad.utils.checkpoint import checkpoint


def numbers(*shape, seed=0):
    return gg.randn(shape, dtype=gg.float64, generator=gg.Generator().manual_seed(seed))


def loop(function):
    return lambda *args: gg.stack([function(*row) for row in zip(*args)])


class Counted:
    def __init__(self, function):
        self.function, self.calls = function, 0

    def __call__(self, *args):
        self.calls += 1
        return self.function(*args)


class Exp(Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x, scale):
        return (x * scale).exp()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs, output)
        ctx.save_for_forward(*inputs, output)

    @staticmethod
    def backward(ctx, grad):
        x, scale, output = ctx.saved_tensors
        return grad * output * scale, grad * output * x

    @staticmethod
    def jvp(ctx, dx, dscale):
        x, scale, output = ctx.saved_tensors
        return output * (dx * scale + dscale * x)


class Cube(Function):
    @staticmethod
    def forward(x):
        return gg.from_numpy(x.detach().numpy() ** 3)

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    @staticmethod
    def backward(ctx, grad):
        return 3 * ctx.saved_tensors[0] ** 2 * grad

    jvp = backward


class CubeWithRule(Cube):
    @staticmethod
    def vmap(info, in_dims, x):
        return CubeWithRule.apply(x.movedim(in_dims[0], 1)), 1


def filled_in(x, w):
    out = gg.zeros(2, 4, dtype=x.dtype)
    row = out[1]
    out[0] = x * w
    row += x.sin()
    return out


def in_place(x, w):
    y = x * w
    y[1:3].mul_(2)
    return y.relu_() + 1


def overwrites_what_it_saved(x, w):
    y = x * w
    for i in range(1, 4):
        y[i] = y[i - 1] * y[i]
    return y


def inner_gradient(x, w):
    with gg.enable_grad():
        x = x if x.requires_grad else x.clone().requires_grad_()
        return gg.autograd.grad((x * w).sin().sum(), x, create_graph=True)[0]


def hooked(x, w):
    y = x * w
    if y.requires_grad:
        y.register_hook(lambda grad: grad * 2)
    return y.sin()


def swallows_errors(x, w):
    try:
        return x * w * x[0].item()
    except BaseException:
        return x


def accumulates_by_index(x, w):
    return gg.zeros(3, dtype=x.dtype).index_put_(((x > 0).long(),), x * w, accumulate=True)


BATCHED = {
    "arithmetic": lambda x, w: (x * w).tanh() / x.square().sum(),
    "products": lambda x, w: gg.outer(x, w) @ x + x.dot(w),
    "views": lambda x, w: (x * w).view(2, 2).t().reshape(-1)[None, 1:].expand(2, 3).cos(),
    "detach": lambda x, w: x.detach() * x * w,
    "own indices": lambda x, w: w[x.argsort()] * x[x.argmax()],
    "scalar dtype": lambda x, w: (x.float() * (x * w).sum()).double(),
    "loss": lambda x, w: F.cross_entropy(x * w, x.argmin()),
    "layer norm": lambda x, w: F.layer_norm(x, (4,), w, x),
    "fresh zeros": filled_in,
    "in place": in_place,
    "by index": accumulates_by_index,
    "vmap": lambda x, w: func.vmap(lambda a: (a * x * w).sin())(x),
    "grad": lambda x, w: func.grad(lambda v: (v * x).sin()[1:].sum())(w),
    "jvp": lambda x, w: func.jvp(lambda v: (v * x).sin(), (w,), (x,))[1],
    "hessian": lambda x, w: func.hessian(lambda v: (v * w).logsumexp(0))(x),
    "inner gradient": inner_gradient,
    "generated rule": lambda x, w: Exp.apply(x, w),
    "own rule": lambda x, w: CubeWithRule.apply(x * w),
    "checkpoint": lambda x, w: checkpoint(lambda v: (v * w).sin(), x, use_reentrant=False),
    "saved, then overwritten": overwrites_what_it_saved,
    "hook": hooked,
}
LOOPED = {
    "item": lambda x, w: x * w * x[0].item(),
    "branch": lambda x, w: x * w if x.sum() > 0 else x.sin() + w,
    "mask": lambda x, w: (x * w)[x > 0].square().sum(),
    "numpy": lambda x, w: x * w * float(x.detach().numpy().sum()),
    "no rule": lambda x, w: Cube.apply(x * w),
    "swallowed": swallows_errors,
    "sparse": lambda x, w: (x * w).to_sparse().to_dense().sin(),
}
FUNCTIONS = BATCHED | LOOPED


def both_ways(function):
    """The function of all the slices, by `vmap` and by a loop."""
    return func.vmap(function, (0, None)), lambda xs, w: loop(lambda x: function(x, w))(xs)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_are_the_loops_from_one_call(name):
    counted = Counted(FUNCTIONS[name])
    mapped, looped = both_ways(counted)
    found = mapped(numbers(3, 4), numbers(4, seed=1))
    assert counted.calls == (1 if name in BATCHED else 4)
    assert_close(found, looped(numbers(3, 4), numbers(4, seed=1)))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives_inside_and_outside_are_the_loops(name):
    xs, w = numbers(3, 4), numbers(4, seed=1)

    def total(f):
        return lambda *args: f(*args).sin().sum()

    def derivatives(way):
        whole = both_ways(FUNCTIONS[name])[way]
        each = [both_ways(func.grad(total(FUNCTIONS[name]), i))[way] for i in (0, 1)]
        return {
            "outside": func.grad(total(whole), (0, 1))(xs, w),
            "inside": [f(xs, w) for f in each],
            "both": func.grad(total(each[1]), (0, 1))(xs, w),
            "twice outside": func.grad(total(func.grad(total(whole))), (0, 1))(xs, w),
            "forward": func.jvp(whole, (xs, w), (xs.cos(), w.cos())),
            "forward over inside": func.jvp(each[0], (xs, w), (xs.cos(), w.cos())),
        }

    tolerances = {"rtol": 1e-4, "atol": 1e-5} if name == "scalar dtype" else {}
    assert_close(derivatives(0), derivatives(1), **tolerances)


@pytest.mark.parametrize("name", sorted(FUNCTIONS.keys() - {"hook", "scalar dtype", "sparse"}))
def test_batched_jacobians_are_those_taken_row_by_row(name):
    x, w = numbers(4), numbers(4, seed=1)
    expected = functional.jacobian(FUNCTIONS[name], (x, w))
    assert_close(func.jacrev(FUNCTIONS[name], (0, 1), chunk_size=3)(x, w), expected)
    assert_close(functional.jacobian(FUNCTIONS[name], (x, w), vectorize=True), expected)
    counted = Counted(FUNCTIONS[name])
    assert_close(func.jacfwd(counted, (0, 1))(x, w), expected)
    assert counted.calls == 1 or name in ("own rule", "generated rule", "no rule")


@pytest.mark.parametrize("name", ["generated rule", "own rule", "fresh zeros", "in place", "grad"])
def test_one_call_serves_a_backward_pass_outside(name):
    counted, xs = Counted(FUNCTIONS[name]), numbers(3, 4).requires_grad_()
    both_ways(counted)[0](xs, numbers(4)).sum().backward()
    assert counted.calls == 1


@pytest.mark.parametrize(
    "key", [(0, 2), (None, 1), (None, 1, None, 3), (1, 2), (0,), (None, None, 2)], ids=str
)
@pytest.mark.parametrize("in_dims", [(0, None), (None, 0), (0, 0)])
def test_index_tensors_read_and_write_as_in_each_slice(key, in_dims):
    def function(x, index):
        dims = [dim for dim in key if dim is not None]
        where = tuple(index if dim in dims else slice(None) for dim in range(4))
        y = x.clone()
        y[where] = 2 * x[where]
        return y.sum() + x[where]

    xs, indices = numbers(3, 2, 3, 4, 5), gg.tensor([[[0, 1]], [[1, 0]], [[1, 1]]])
    given = [each if dim == 0 else each[0] for each, dim in zip((xs, indices), in_dims)]
    spread = [each.expand(whole.shape) for each, whole in zip(given, (xs, indices))]
    counted = Counted(function)
    assert_close(func.vmap(counted, in_dims)(*given), loop(function)(*spread))
    assert counted.calls == 1


def test_per_sample_gradients_of_a_network_take_one_call():
    gg.manual_seed(0)
    layers = nn.Conv2d(2, 4, 3), nn.GroupNorm(2, 4), nn.ReLU(True), nn.MaxPool2d(2), nn.Flatten()
    model = nn.Sequential(*layers, nn.Linear(16, 5), nn.LayerNorm(5)).double()
    params = {name: value.detach() for name, value in model.named_parameters()}
    xs, ys = numbers(3, 2, 6, 6), gg.tensor([0, 4, 2])

    @Counted
    def loss(params, x, y):
        return F.cross_entropy(func.functional_call(model, params, x[None]), y[None])

    found = func.vmap(func.grad(loss), (None, 0, 0))(params, xs, ys)
    assert loss.calls == 1
    for i in range(3):
        assert_close({k: v[i] for k, v in found.items()}, func.grad(loss)(params, xs[i], ys[i]))
    assert not any(value.requires_grad for value in found.values())


def test_ensemble_updates_each_members_running_statistics_once():
    members = [nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3)).double() for _ in range(2)]
    params, buffers = func.stack_module_state(members)
    x = numbers(5, 2)
    run = Counted(lambda *state: func.functional_call(members[0], state, x))
    found = func.vmap(run)(params, buffers)
    assert_close(found, gg.stack([member(x) for member in members]))
    assert_close(buffers, func.stack_module_state(members)[1])


def test_jacfwd_of_a_function_that_rescales_its_argument():
    def area(sides):
        sides *= 2
        return sides * sides

    assert func.jacfwd(area)(gg.ones(3)).diagonal().tolist() == [8, 8, 8]


@pytest.mark.parametrize("chunk_size", [None, 2])
@pytest.mark.parametrize("read", [lambda w: w, lambda w: w * w[0].item()])
def test_in_place_activation_of_a_shared_input_happens_once(read, chunk_size):
    act, x = nn.LeakyReLU(0.5, inplace=True), gg.tensor([-10.0, 0.0])
    mapped = func.vmap(lambda w, x: read(w) @ act(x), (0, None), chunk_size=chunk_size)
    assert mapped(gg.ones(3, 2), x).tolist() == [-5, -5, -5]
    assert x.tolist() == [-5, 0]


def test_outside_buffer_gives_each_slice_its_own_row():
    scratch = gg.zeros(2)

    def doubled(x):
        scratch[:] = 2 * x
        return scratch

    assert func.vmap(doubled)(gg.tensor([[1.0, 2], [3, 4]])).tolist() == [[2, 4], [6, 8]]


def test_outside_total_still_gathers_every_slice():
    total = gg.zeros(())
    func.vmap(lambda x: total.add_(x) * 1)(gg.ones(3))
    func.vmap(lambda x, t: t.add_(x.item()) * 1, (0, None))(gg.arange(3.0), total)
    assert total.item() == 6


def test_abandoned_attempt_leaves_no_write_or_draw():
    def function(x):
        x += 1
        return x + gg.rand((), generator=own) + gg.rand(()) * x.item()

    outcomes = []
    for mapped in (func.vmap(function, randomness="different"), loop(function)):
        own, xs = gg.Generator().manual_seed(1), gg.arange(3.0)
        gg.manual_seed(2)
        outcomes.append((mapped(xs), xs, gg.rand(1), gg.rand(1, generator=own)))
    assert_close(*outcomes)


@pytest.mark.parametrize("chunk_size", [None, 2])
@pytest.mark.parametrize(
    "draw",
    [
        lambda x, own: gg.rand(64, generator=own),
        lambda x, own: gg.randn_like(x),
        lambda x, own: gg.bernoulli(x / 2, generator=own),
        lambda x, own: gg.randperm(64, generator=own),
        lambda x, own: gg.multinomial(x, 8, generator=own),
        lambda x, own: F.dropout(x),
        lambda x, own: gg.rand(64, generator=own) * x[0].item(),
    ],
)
def test_randomness_governs_every_generator(draw, chunk_size):
    def rows(randomness):
        gg.manual_seed(0)
        own = gg.Generator().manual_seed(0)
        mapped = func.vmap(lambda x: draw(x, own), randomness=randomness, chunk_size=chunk_size)
        return {tuple(row) for row in mapped(gg.ones(3, 64)).tolist()}

    assert (len(rows("same")), len(rows("different"))) == (1, 3)
    with gg.autograd.strict(), pytest.raises(RuntimeError, match="randomness error mode"):
        rows("error")


def test_chunks_run_once_each():
    counted = Counted(lambda x: (x.sin(), gg.ones(2)))
    sines, ones = func.vmap(counted, 1, (1, 0), chunk_size=2)(numbers(4, 5))
    assert counted.calls == 3
    assert_close((sines, ones), (numbers(4, 5).sin(), gg.ones(5, 2)))


@pytest.mark.parametrize("reads", [False, True])
def test_a_mapped_tensor_that_is_kept_outside_is_kept_slice_by_slice(reads):
    kept = [gg.tensor(7.0)]

    def keep(x):
        kept.append(x * 2)
        return x * x.item() if reads else x

    func.vmap(func.grad(keep), chunk_size=2)(gg.arange(3.0))
    assert [x.item() for x in kept] == [7, 0, 2, 4]


def test_a_hook_may_keep_a_mapped_output():
    model, outputs, x = nn.Sequential(nn.ReLU()), {}, numbers(3, 2)
    model[0].register_forward_hook(lambda module, args, output: outputs.update(last=output))
    func.vmap(model)(x)
    assert_close(outputs["last"], x[-1].relu())


def test_a_generated_rule_whose_backward_cannot_be_batched_runs_it_in_a_loop():
    class Product(Function):
        generate_vmap_rule = True

        @staticmethod
        def forward(x, w):
            return x * x * w

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(*inputs)
            ctx.is_large = inputs[0].sum() > 0

        @staticmethod
        def backward(ctx, grad):
            x, w = ctx.saved_tensors
            return 2 * grad * x * w if ctx.is_large else grad * (x + x) * w, grad * x * x

    mapped = func.vmap(Product.apply, (0, None))
    inputs = numbers(3, 2).requires_grad_(), numbers(2, seed=1).requires_grad_()
    assert gg.autograd.gradcheck(mapped, inputs) and gg.autograd.gradgradcheck(mapped, inputs)


def test_escaped_tensor_has_its_shape_and_no_values():
    out_of_sight = queue.SimpleQueue()
    func.vmap(lambda x: out_of_sight.put(x * 2) or x)(gg.ones(3, 2))
    kept = [out_of_sight.get()]
    assert kept[0].shape == (2,)
    for read in (gg.Tensor.tolist, gg.Tensor.numpy, gg.sin, lambda x: x + 1, gg.Tensor.clone):
        with pytest.raises(RuntimeError, match="escaped"):
            read(kept[0])


def test_a_mapped_function_may_name_an_object_that_hides_its_attributes():
    item = typing.TypeVar("item")
    mapped = func.vmap(lambda x: typing.cast(item, x * 2))
    assert mapped(gg.tensor([1.0, 2.0])).tolist() == [2, 4]


@pytest.mark.parametrize("dtype", [gg.float32, gg.complex64])
def test_a_gradient_that_ignores_the_mapped_operand_has_every_slice(dtype):
    weights = gg.ones(4, 5, dtype=dtype)
    slope = func.grad(lambda x: (x**0 * weights).sum().real)
    assert_close(func.vmap(slope)(gg.ones(3, 4, 5, dtype=dtype)), gg.zeros(3, 4, 5, dtype=dtype))


def test_backward_inside_adds_each_slices_gradient():
    w = gg.ones(2, requires_grad=True)
    func.vmap(lambda x: (x * w).sum().backward() or x)(gg.tensor([[1.0, 2], [3, 4]]))
    assert w.grad.tolist() == [4, 6]


def test_inner_gradient_reaches_what_the_argument_was_made_from():
    w = gg.tensor(2.0, requires_grad=True)
    mapped = func.vmap(lambda x: gg.autograd.grad(x * w, w, retain_graph=True)[0])
    assert mapped(gg.tensor([1.0, 3.0]) * w).tolist() == [4, 12]


def test_batched_grad_outputs_take_one_pass_and_free_the_graph():
    x, seen = numbers(3).requires_grad_(), []
    y = x.sin()
    y.register_hook(lambda grad: seen.append(grad.shape))
    (found,) = gg.autograd.grad(y, x, gg.eye(3).double(), is_grads_batched=True)
    assert seen == [(3,)]
    assert_close(found, x.detach().cos().diag())
    with pytest.raises(RuntimeError, match="second time"):
        y.sum().backward()


def test_checkpoint_around_vmap():
    xs, w = numbers(3, 4).requires_grad_(), numbers(4).requires_grad_()
    total = checkpoint(both_ways(BATCHED["products"])[0], xs, w, use_reentrant=False).sum()
    expected = both_ways(BATCHED["products"])[1](xs, w).sum()
    assert_close(gg.autograd.grad(total, (xs, w)), gg.autograd.grad(expected, (xs, w)))


def test_per_sample_gradients_with_a_history_pass_a_norm_in_one_call():
    xs, w = numbers(3, 4), numbers(4, seed=1).requires_grad_()
    counted = Counted(lambda x, w: (x * w).norm() + (x + w).abs().sum())
    mapped, looped = both_ways(func.grad(counted, 1))
    found = mapped(xs, w)
    assert counted.calls == 1
    assert_close(*[gg.autograd.grad(y.square().sum(), w) for y in (found, looped(xs, w))])


def test_hessians_warn_of_a_slice_at_the_tip_of_a_norm():
    with pytest.warns(UserWarning, match="second derivative passed through a norm"):
        func.vmap(func.hessian(lambda x: x.norm() ** 2))(gg.tensor([[1.0, 2], [0, 0]]))


def test_autocast_casts_the_ops_of_one_slice():
    xs = numbers(3, 4).float()
    with gg.autocast("cpu"):
        for function in (lambda x: x.dot(x), lambda x: x[None] @ xs.T):
            assert_close(func.vmap(function)(xs), loop(function)(xs))
