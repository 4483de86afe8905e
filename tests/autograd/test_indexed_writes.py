"""`scatter_`, `index_copy_` and their relatives agree with their out-of-place forms."""

import pytest
from support.checks import F64, close, const, leaf
from support.library import torch

LIST, GRID = [3, 0], [[3, 0], [1, 3]]
COLUMNS = [False, True, False, True]
# The arguments after the tensor, from a 2 by 2 source; and the name of the node.
CALLS = [
    ("index_copy", lambda s: (1, torch.tensor(LIST), s), "IndexCopyBackward0"),
    ("index_add", lambda s: (-1, torch.tensor([3, 3]).int(), s), "IndexAddBackward0"),
    ("index_fill", lambda s: (1, torch.tensor([-1, 0]), 2.0), "IndexFillBackward0"),
    ("index_fill", lambda s: (1, torch.tensor(LIST), s[0, 0]), "IndexFillBackward1"),
    ("index_reduce", lambda s: (1, torch.tensor([3, 3]), s, "prod"), "IndexReduceBackward0"),
    ("scatter", lambda s: (1, torch.tensor(GRID), s), "ScatterBackward0"),
    ("scatter", lambda s: (1, torch.tensor(GRID)[:1], s[:1]), "ScatterBackward0"),
    ("scatter", lambda s: (1, torch.tensor(LIST).expand(2, 2), s), "ScatterBackward0"),
    ("scatter", lambda s: (1, torch.tensor(GRID), 2.0), "ScatterBackward1"),
    ("scatter_add", lambda s: (0, torch.tensor([[1, 0], [1, 1]]), s), "ScatterAddBackward0"),
    ("scatter_add", lambda s: (1, torch.zeros(0).long(), s[0, :0]), "ScatterAddBackward0"),
    ("scatter_reduce", lambda s: (1, torch.tensor(GRID), s, "amax"), "ScatterReduceBackward0"),
    ("scatter_reduce", lambda s: (1, torch.tensor([[2, 2]]), s, "prod"), "ScatterReduceBackward0"),
    ("put", lambda s: (torch.tensor([[7, -3], [0, 2]]), s), "PutBackward0"),
    ("put", lambda s: (torch.tensor([[7, -1], [0, 2]]), s, True), "PutBackward0"),
    ("masked_fill", lambda s: (torch.tensor(COLUMNS), 2.0), "MaskedFillBackward0"),
    ("masked_fill", lambda s: (torch.tensor([[True], [False]]), s[0, 0]), "MaskedFillBackward1"),
    ("masked_scatter", lambda s: (torch.tensor(COLUMNS), s), "MaskedScatterBackward0"),
]


@pytest.mark.filterwarnings("ignore:index_reduce")
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("name", "arguments", "node"), CALLS)
def test_values_gradients_and_node(name, arguments, node, transposed):
    outcomes = []
    for form in (name, name + "_"):
        x, source = leaf([[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]]), leaf([[9, 2.5], [0.5, 9.5]])
        target = x.t().contiguous().t().clone() if transposed else x.clone()
        saves_target = target * source[0, 0]
        result = getattr(target, form)(*arguments(source))
        loss = (result**2 * torch.arange(8, dtype=F64).view(2, 4)).sum() + 0 * source.sum()
        loss.backward()
        outcomes.append([result.tolist(), x.grad.tolist(), source.grad.tolist()])
    close(outcomes[1], outcomes[0])
    assert result is target and target._version == 1 and saves_target.requires_grad
    assert type(result.grad_fn).__name__ == node


@pytest.mark.beyond
def test_index_that_is_its_own_target_is_read_first():
    order = torch.tensor([1, 2, 0])
    assert order.scatter_(0, order, torch.tensor([0, 1, 2])).tolist() == [2, 0, 1]


def test_bad_index_changes_nothing():
    target = const([1.0, 2.0])
    with pytest.raises((IndexError, RuntimeError)):
        target.index_add_(0, torch.tensor([2, 0]), const([5.0, 5.0]))
    close(target, [1.0, 2.0])


def test_tensor_without_dimensions():
    close(const(1.0).index_add_(0, torch.tensor([0]), const(2.0)), 3.0)
    close(const(1.0).scatter_(0, torch.tensor(0), 4.0), 4.0)
    close(const(1.0).put_(torch.tensor([0]), const([5.0])), 5.0)
