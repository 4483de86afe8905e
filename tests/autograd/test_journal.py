"""Each row of the table of writes, and what the journal costs."""

import gc
import itertools
import tracemalloc
import warnings

import pytest
from support.checks import (
    backward_blames,
    backward_is_stale,
    backward_warns,
    close,
    const,
    leaf,
    names,
    next_line,
    warned,
)

import glassgrad as gg

F = gg.nn.functional


def write(tensor, key, kind, value):
    with gg.set_grad_enabled(kind != "no_grad"):
        (tensor.data if kind == "data" else tensor)[key] = value


def expected_outcome(writes):
    """What follows for a saved 2.0: only writes before the first in grad mode reach it."""
    reaching = list(itertools.takewhile(lambda each: each[1] != "grad", writes))
    seen = reaching[-1][2] if reaching else 2.0
    if seen == 2.0:
        return "silent", 2.0
    return (
        ("error", None) if any(kind == "no_grad" for _, kind, _ in reaching) else ("warning", seen)
    )


ONE_WRITE = list(itertools.product([0, slice(None)], ["grad", "no_grad", "data"], [2.0, 7.0]))


@pytest.mark.parametrize("length", [1, 2, 3])
def test_every_sequence_of_writes_to_a_saved_element(length):
    for writes in itertools.product(ONE_WRITE, repeat=length):
        w, saved = leaf([1.0]), const([2.0, 2.0])
        loss = (w * saved[:1]).sum()
        for key, kind, value in writes:
            write(saved, key, kind, value)
        try:
            outcome = (
                "warning" if warned("OverwrittenValueWarning", loss.backward) else "silent",
                w.grad.item(),
            )
        except RuntimeError:
            outcome = "error", None
        assert outcome == expected_outcome(writes), writes


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["grad", "no_grad", "data"])
def test_write_beside_the_saved_elements_is_harmless(kind):
    w, buffer = leaf([1.0]), const([2.0, 3.0])
    loss = (w * buffer[:1]).sum()
    write(buffer, 1, kind, 9.0)
    loss.backward()
    close(w.grad, [2.0])
    assert buffer._version == (kind != "data")


def test_step_between_two_backwards_of_a_retained_graph_is_noticed():
    w, saved = leaf([1.0]), const([2.0, 2.0])
    loss = (w * saved).sum()
    saved[1] = 5.0
    loss.backward(retain_graph=True)
    write(saved, 0, "no_grad", 7.0)
    backward_blames(loss)


def test_write_through_another_dtype_keeps_the_old_values():
    w, saved = leaf([1.0]), gg.tensor([2 + 3j, 4 + 5j], dtype=gg.complex128)
    loss = (w * saved).imag.sum()
    saved.imag[0] = 100.0
    loss.backward()
    close(w.grad, [8.0])


def test_swapping_the_data_of_a_saved_input_gives_pytorchs_numbers_and_warns():
    w, x = leaf([2.0]), leaf([1.0])
    loss = (w * x).sum()
    swapped_at = next_line()
    w.data = const([5.0])
    backward_warns(loss, "OverwrittenValueWarning", swapped_at)
    close(x.grad, [5.0])


def test_swapping_the_data_of_a_saved_output_leaves_the_old_values():
    x = leaf([0.0])
    y = x.exp()
    y.data = const([5.0])
    assert not warned("OverwrittenValueWarning", y.sum().backward)
    close(x.grad, [1.0])


@pytest.mark.parametrize("kind", ["grad", "no_grad", "data"])
def test_write_under_an_alias_that_a_function_kept_is_named(kind):
    class Square(gg.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.x = x.data
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return 2 * ctx.x * grad

    h = leaf([1.0]) * 1
    y = Square.apply(h)
    with gg.set_grad_enabled(kind != "no_grad"):
        written_at = next_line()
        (h.data if kind == "data" else h).add_(1)
    backward_warns(y, "OverwrittenValueWarning", written_at)


@pytest.mark.parametrize("key", [0, slice(None)])
def test_each_alias_answers_only_for_its_own_writes(key):
    w, buffer = leaf([1.0]), const([2.0, 2.0])
    mine, other = buffer.data, buffer.data
    through_mine, through_other = (w * mine).sum(), (w * other).sum()
    write(mine, key, "no_grad", 7.0)
    backward_blames(through_mine)
    backward_warns(through_other, "OverwrittenValueWarning")


def test_fused_step_before_backward_warns():
    w, x = leaf([2.0]), leaf([1.0])
    loss = (w * x).sum()
    w.grad = const([1.0])
    stepped_at = next_line()
    gg.optim.SGD([w], lr=0.5, fused=True).step()
    backward_warns(loss, "OverwrittenValueWarning", stepped_at)
    close(x.grad, [1.5])


def test_running_statistics_that_move_after_being_saved_warn():
    norm = gg.nn.BatchNorm1d(2).eval()
    loss = (norm(gg.rand(4, 2, requires_grad=True)) ** 2).sum()
    norm.train()(gg.rand(4, 2))
    backward_warns(loss, "OverwrittenValueWarning")


@pytest.mark.parametrize("update", ["rows", "data", "swap"])
def test_manual_updates_make_an_earlier_copy_stale(update):
    w = leaf([[1.0], [2.0]])
    copy = w + 0
    assert not backward_is_stale(copy.sum())
    if update == "swap":
        w.data = w.data - 1
    for row in range(2) if update != "swap" else ():
        write(w, row, "no_grad" if update == "rows" else "data", 0.0)
    assert backward_is_stale(copy.sum())


def test_masked_softmax_row_is_named_with_its_repair():
    for size in (4, 512):  # NumPy, and the compiled kernel
        scores = gg.zeros(size, size, requires_grad=True)
        mask = gg.zeros(size, size)
        mask[1] = -gg.inf
        made_at = next_line()
        weights = (scores + mask).softmax(-1)
        (text,) = warned("NanGradientWarning", (weights * gg.rand(size, size)).sum().backward)
        names(text, made_at)
        assert "masked" in text


@pytest.mark.parametrize("size", [4, 200_000])
def test_nan_born_in_backward_is_named(size):
    x = gg.zeros(size, requires_grad=True)
    made_at = next_line()
    root = x.sqrt()
    (text,) = warned("NanGradientWarning", (root * 0).sum().backward)
    assert "backward of SqrtBackward0" in text
    names(text, made_at)


def test_nan_that_came_in_with_the_data_is_blamed_on_no_op():
    assert not warned("NanGradientWarning", (leaf([1.0]) * const([gg.nan])).exp().sum().backward)


def growth(step, count=3000):
    """The bytes that `count` more steps leave behind, once things have settled."""
    tracemalloc.start()
    try:
        sizes = []
        for _ in range(3):
            for i in range(count):
                step(i)
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
        return sizes[2] - sizes[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("key", [0, slice(None)])
@pytest.mark.parametrize("kind", ["grad", "no_grad", "data"])
def test_writes_under_an_old_graph_do_not_pile_up(key, kind):
    w, buffer = leaf([1.0] * 4), const([1.0] * 4)
    old = (w * buffer).sum()

    def step(i):
        (w * buffer).sum().backward()
        write(buffer, key, kind, float(i))

    assert growth(step, 2200) < 20_000
    assert old.grad_fn is not None


def peak(run):
    tracemalloc.start()
    try:
        with warnings.catch_warnings():
            run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "read",
    [
        lambda w, i: w[i],
        lambda w, i: w.reshape(-1)[i],
        lambda w, i: w.t()[i, :2],
        lambda w, i: w[gg.tensor([i, i])],
        lambda w, i: w.expand(2, -1, -1)[1, i],
        lambda w, i: F.embedding(gg.tensor([i]), w),
    ],
)
def test_slices_share_one_gradient_buffer(read):
    warm = gg.zeros(160, 160, requires_grad=True)  # Compiling the kernels takes memory too.
    (read(warm, 0).sum() + read(warm, 1).sum()).backward()
    w = gg.zeros(160, 160, requires_grad=True)
    read(w, 0).sum().backward()  # Building its kernels takes memory too.
    w.grad = None
    pieces = [read(w, i) for i in range(40)]
    loss = sum(piece.sum() for piece in pieces)
    assert peak(loss.backward) < 1.5 * w.nbytes
    assert w.grad.sum() == sum(piece.numel() for piece in pieces)


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_writes_beside_and_then_into_a_saved_slice(order):
    x = leaf([1.0, 2.0, 3.0, 4.0])
    y, losses = x * 1, []
    for place in order:
        losses.append((y[1:3] * y[1:3]).sum())
        y[place] = 0
    gg.stack(losses).sum().backward()
    close(x.grad, [0, 4.0 * (order.index(1) + 1), 6.0 * (order.index(2) + 1), 0])


def test_long_chain_of_views_is_written_through():
    x = leaf([1.0] * 50)
    whole = rest = x * 1
    for _ in range(49):
        rest[0] = rest[0] * rest[1] * 2
        rest = rest[1:]
    whole.sum().backward()
    close(x.grad, [2.0] + [4.0] * 48 + [3.0])
