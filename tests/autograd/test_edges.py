"""Corners of the autograd API: unused outputs, version counters, old names and strict refusals."""

import pytest
from support.checks import close, const, leaf
from support.library import strict, torch

autograd = torch.autograd
graph, forward_ad = autograd.graph, autograd.forward_ad


class Pair(autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x[0] * 1, x[1] * 1

    @staticmethod
    def backward(ctx, first, second):
        return torch.stack([first, second])


class Blocks(autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 1

    @staticmethod
    def backward(ctx, grad):
        return None


@pytest.mark.parametrize("several", [Pair.apply, torch.unbind, lambda x: x.chunk(2)])
def test_the_hook_of_an_unused_output_gets_none(several):
    x, seen, together = leaf([1.0, 2.0]), [], []
    used, unused = several(x)
    unused.register_hook(seen.append)
    graph.register_multi_grad_hook([used, unused], together.append)
    used.sum().backward()

    assert seen == [None]
    assert [[grad is None for grad in grads] for grads in together] == [[False, True]]
    close(x.grad, [1, 0])


def test_the_post_accumulate_hook_runs_when_no_gradient_arrives():
    x, seen = leaf([1.0]), []
    x.register_post_accumulate_grad_hook(lambda tensor: seen.append(tensor.grad))
    Blocks.apply(x).sum().backward()

    assert seen == [None]


def test_a_view_that_is_given_requires_grad_keeps_its_base():
    base = const([1.0, 2.0, 3.0])
    view = base[:2].requires_grad_()
    view[:1].sum().backward()

    assert view._is_view() and view._base is base and view[:1]._base is base
    assert base.grad is None
    close(view.grad, [1, 0])
    with pytest.raises(RuntimeError, match="a view of a leaf Variable"):
        view.mul_(2)


RELAYOUTS = {
    "t_": lambda x: x.t_(),
    "squeeze_": lambda x: x.squeeze_(),
    "unsqueeze_": lambda x: x.unsqueeze_(0),
    "transpose_": lambda x: x.transpose_(0, 1),
    "as_strided_": lambda x: x.as_strided_([1], [1]),
    "shrink": lambda x: x.resize_(1),
    "grow": lambda x: x.resize_(9),
    "set_": lambda x: x.set_(const([[5.0, 6.0]])),
}


@pytest.mark.parametrize("change", RELAYOUTS.values(), ids=RELAYOUTS)
def test_a_change_of_layout_counts_as_a_write(change):
    saved = const([[1.0, 2.0]]).add_(1)
    with strict():
        loss = (leaf([1.0, 1.0]) * saved).sum()
        change(saved)
        assert saved._version == 2
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


@pytest.mark.beyond
@pytest.mark.parametrize("change", RELAYOUTS.values(), ids=RELAYOUTS)
def test_a_change_of_layout_leaves_saved_values_alone(change):
    x, saved = leaf([1.0, 1.0]), const([[1.0, 2.0]])
    loss = (x * saved).sum()
    change(saved)
    loss.backward()

    close(x.grad, [1, 2])


def test_set_shares_memory_but_not_the_version_counter():
    source = const([1.0, 2.0])
    const([0.0]).set_(source).add_(1)

    close(source, [2, 3])
    assert source._version == 0


def test_unsafe_pieces_take_writes_in_strict_mode():
    x = leaf([1.0, 2.0])
    with strict():
        first, second = (x * 1).unsafe_chunk(2)
        (first.mul_(3) + second.mul_(5)).sum().backward()

    close(x.grad, [3, 5])


def test_strict_mode_refuses_a_saved_input_that_was_detached_in_place():
    x = leaf([0.0])
    with strict():
        y = x * 1
        reads_input, reads_result = y.sin(), y.exp()
        y.detach_()
        reads_result.sum().backward(retain_graph=True)
        with pytest.raises(RuntimeError, match="saved tensor that has been detached"):
            reads_input.sum().backward()

    close(x.grad, [1])


def test_strict_mode_refuses_backward_outside_the_block_that_allows_mutation():
    x = leaf([3.0])
    with strict():
        with graph.allow_mutation_on_saved_tensors():
            y = x * 1
            loss = (y**2).sum()
            y.sin_()
            loss.backward(retain_graph=True)
        with pytest.raises(AssertionError, match="Trying to backward outside of the"):
            loss.backward()

    close(x.grad, [6])


def test_grad_mode_can_be_switched_in_inference_mode_but_records_nothing():
    x = leaf([1.0])
    with torch.inference_mode():
        assert not torch.is_grad_enabled()
        with torch.enable_grad():
            assert torch.is_grad_enabled() and not (x * 2).requires_grad
            with torch.set_grad_enabled(False):
                assert not torch.is_grad_enabled()


@pytest.mark.parametrize(("replay", "name"), [(False, "AsStrided"), (True, "View")])
def test_view_replay_chooses_the_node_of_a_view_after_a_write(replay, name):
    with autograd._force_original_view_tracking(replay):
        assert autograd.is_view_replay_enabled() is replay
        assert leaf([[1.0]]).clone().view(1).add_(1).grad_fn.name() == f"{name}Backward0"
    assert not autograd.is_view_replay_enabled()


def test_the_jvp_of_a_view_may_not_write_to_its_tangent():
    class Doubles(autograd.Function):
        forward = staticmethod(lambda ctx, x: x.view(1))
        jvp = staticmethod(lambda ctx, tangent: tangent.mul_(2))

    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="is returning a view"):
        Doubles.apply(forward_ad.make_dual(const([1.0]), const([1.0])))


def test_old_attributes_and_methods():
    x = leaf([1.0, 2.0])
    assert x.name is None and x._backward_hooks is None
    x.register_hook(abs)
    assert list(x._backward_hooks.values()) == [abs]
    with pytest.warns(UserWarning, match="volatile was removed"):
        assert x.volatile is False
    with pytest.warns(UserWarning, match="non-inplace resize is deprecated"):
        (-x.resize(2, 1)).sum().backward()

    close(x.grad, [1, 1])


def test_process_switches_are_remembered():
    for on in (True, False):
        torch.set_anomaly_enabled(on)
        torch.set_warn_always(on)
        assert torch.is_anomaly_enabled() is torch.is_warn_always_enabled() is on


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_convolution_gradients_as_functions(dims):
    torch.manual_seed(0)
    x = torch.randn(2, 2, *[4] * dims, dtype=torch.double, requires_grad=True)
    weight = torch.randn(4, 1, *[2] * dims, dtype=torch.double, requires_grad=True)
    options = {"stride": 2, "padding": 1, "groups": 2}
    output = getattr(torch.nn.functional, f"conv{dims}d")(x, weight, **options)
    seed = torch.randn_like(output)
    expected = autograd.grad(output, (x, weight), seed)
    of_input, of_weight = (getattr(torch.nn.grad, f"conv{dims}d_{n}") for n in ("input", "weight"))

    with torch.no_grad():
        assert torch.allclose(of_input(x.shape, weight, seed, **options), expected[0])
        assert torch.allclose(of_weight(x, weight.shape, seed, **options), expected[1])
    assert autograd.gradcheck(
        lambda w: of_input(x.shape, w, seed, **options), weight, fast_mode=True
    )


def views_of_views(x):
    rows = x.narrow(0, 0, 2)
    rows.narrow(1, 1, 1).mul_(2)
    return rows.sin_()


def subscripts(x):
    x[[0, 2], 1:] = x[1, :2].exp()
    x[torch.tensor([True, False, True])] *= 2
    x[True] = x * 2
    x[False] = 1
    return x[..., None, 0]


@pytest.mark.parametrize(
    "write",
    [
        views_of_views,
        subscripts,
        lambda x: x.as_strided([2, 2], [4, 1], 1).exp_(),
        lambda x: x.view(9).unfold(0, 2, 3).sin_(),
        lambda x: x.t().diagonal(1).pow_(2),
        lambda x: x.expand(2, 3, 3)[0].exp_(),
        lambda x: torch.view_as_complex(x.view(9)[:8].view(4, 2)).mul_(2j),
    ],
)
def test_writes_through_views_differentiate_twice_and_forward(write):
    def program(root):
        base = root.clone()
        return write(base) * 1, base

    torch.manual_seed(0)
    root = torch.randn(3, 3, dtype=torch.double, requires_grad=True)
    assert autograd.gradcheck(program, root, check_forward_ad=True, fast_mode=True)
    assert autograd.gradgradcheck(program, root, fast_mode=True)


@pytest.mark.parametrize(("scales", "expected", "slope"), [((3,), 7, 4), ((3, -2), -5, -8)])
def test_addmm_takes_its_scales_first_as_it_used_to(scales, expected, slope):
    x = leaf([[2.0]])
    result = const([[1.0]]).addmm_(*scales, x, x)
    result.sum().backward()

    close(result, [[expected]])
    close(x.grad, [[slope]])


def test_results_have_public_classes_and_the_cpu_is_a_context():
    with torch.device("cpu"):
        assert isinstance(torch.ones(2).max(0), torch.return_types.max)
        assert isinstance(torch.linalg.qr(torch.eye(2)), torch.return_types.linalg_qr)
