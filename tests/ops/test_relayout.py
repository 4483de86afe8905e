"""`t_`, `unsqueeze_` and their like have the gradients of their out-of-place forms."""

import pytest

import glassgrad as gg

CHANGES = [("t", ()), ("unsqueeze", (1,)), ("transpose", (0, 1))]


def weighted(tensor):
    return (tensor * gg.arange(1.0, tensor.numel() + 1).view(tensor.shape)).sum()


def saved_before(x, change):
    y = x.exp()
    return weighted(y * y) + weighted(change(y))


def older_view_read_after_a_write(x, change):
    y = x * 2
    row = y[1]
    changed = change(y)
    changed.mul_(changed)
    return weighted(row) + weighted(changed)


def older_view_written(x, change):
    y = x * 2
    row = y[1]
    changed = change(y)
    row.mul_(x[0])
    return weighted(changed)


def changed_view(x, change):
    y = gg.cat([x, x])
    change(y[:2]).mul_(3)
    return weighted(y)


def changed_constant(x, change):
    y = gg.ones(2, 3)
    row = y[0]
    changed = change(y)
    row.copy_(x[1])
    return weighted(changed)


@pytest.mark.parametrize(("name", "args"), CHANGES)
@pytest.mark.parametrize(
    "program",
    [
        saved_before,
        older_view_read_after_a_write,
        older_view_written,
        changed_view,
        changed_constant,
    ],
)
@pytest.mark.parametrize("create_graph", [False, True])
def test_gradients_are_those_of_the_view(program, name, args, create_graph):
    x = gg.linspace(-1, 1, 6).view(2, 3).requires_grad_()

    def gradient(method):
        total = program(x, lambda tensor: getattr(tensor, method)(*args))
        return gg.autograd.grad(total, x, create_graph=create_graph)[0]

    gg.testing.assert_close(gradient(f"{name}_"), gradient(name))


def test_a_leaf_changes_shape_only_with_grad_mode_off():
    leaf = gg.ones(2, requires_grad=True)

    with pytest.raises(RuntimeError, match="a leaf Variable that requires grad"):
        leaf.unsqueeze_(0)
    with gg.no_grad():
        assert leaf.unsqueeze_(0) is leaf
    leaf.sum().backward()

    assert leaf.grad.tolist() == [[1, 1]]
