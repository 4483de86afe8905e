import pytest

import glassgrad as gg

ONES = [1] * 64


def test_the_most_dimensions_work():
    x = gg.tensor(gg.ones(ONES).tolist(), requires_grad=True)
    (x * x + x).sum().backward()
    assert x.grad.shape == tuple(ONES) and x.grad.item() == 3


@pytest.mark.parametrize(
    "one_more",
    [
        lambda x: gg.ones([*ONES, 1]),
        lambda x: gg.tensor([x.tolist()]),
        lambda x: x.unsqueeze(0),
        lambda x: x.view(*ONES, 1),
        lambda x: x.expand(*ONES, 1),
        lambda x: gg.stack([x, x]),
    ],
)
def test_one_more_dimension_is_refused_by_naming_the_limit(one_more):
    with pytest.raises((RuntimeError, ValueError, IndexError), match="64"):
        one_more(gg.ones(ONES))


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless += [endless, endless]
    with pytest.raises(ValueError, match="too many dimensions 'list'"):
        gg.tensor(endless)


@pytest.mark.parametrize("count, error", [(-1, ValueError), ("9", TypeError)])
def test_a_bad_event_limit_is_refused_before_any_op_runs(count, error):
    with pytest.raises(error):
        gg.debug.trace(count)


@pytest.mark.parametrize("counts", [(1, 2**62), (2**62, 1), (2**62, 0)])
def test_a_count_of_repeats_that_overflows_is_refused(counts):
    with pytest.raises(RuntimeError, match="overflowed"):
        gg.ones(4, 4).repeat(counts)
