"""On two ranks: what MPI libraries differ in, and the collectives that autograd records."""

import math
import os

import pytest
import threadpoolctl
import torch
import torch.distributed as dist
import torch.distributed.nn as recorded
from harness import next_line, run_checks, warning_about

from glassgrad.distributed import _transport


def leaf(*values):
    return torch.tensor(values, dtype=torch.float64, requires_grad=True)


def check_the_variables_of_torchrun(rank, size):
    machines = int(os.environ.get("MACHINES", 1))
    names = "GROUP_RANK GROUP_WORLD_SIZE LOCAL_WORLD_SIZE ROLE_RANK ROLE_WORLD_SIZE".split()
    expected = [rank if machines > 1 else 0, machines, size // machines, rank, size]
    assert [int(os.environ[name]) for name in names] == expected
    dist.all_gather_object(addresses := [None] * size, os.environ["MASTER_ADDR"])
    assert addresses[0] == addresses[1] and int(os.environ["MASTER_PORT"])


def check_blas_keeps_to_the_ranks_share(rank, size):
    counts = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    assert max(counts, default=0) <= torch.get_num_threads()


def check_a_nan_wins_on_every_rank(rank, size):
    for dtype in (torch.half, torch.float, torch.double):
        for name, rest in (("MAX", [-2, 3, math.inf]), ("MIN", [-5, -math.inf, -1])):
            rows = [[math.nan, 1, -2, 3, -1], [1, -math.nan, -5, -math.inf, math.inf]]
            dist.all_reduce(row := torch.tensor(rows[rank], dtype=dtype), dist.ReduceOp[name])
            assert row[:2].isnan().all() and row[2:].tolist() == rest


def check_narrow_integers_wrap(rank, size):
    cases = (torch.int8, 100, -56), (torch.uint8, 200, 144), (torch.int16, 30000, -5536)
    for dtype, value, total in cases:
        dist.all_reduce(tensor := torch.full((300,), value, dtype=dtype))
        assert set(tensor.tolist()) == {total}


def check_long_messages_travel_in_pieces(rank, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_transport, "PIECE_BYTES", 16)
        for count in (0, 3, 4, 11):
            both = torch.arange(2.0 * count).view(2, count)
            mine, out, parts = both[rank], torch.empty(count), torch.empty(2, count)
            dist.broadcast(out.copy_(mine), 1)
            assert out.equal(both[1])
            dist.all_reduce(out.copy_(mine))
            assert out.equal(both.sum(0))
            dist.reduce(out.copy_(mine), 0)
            assert out.equal(mine if rank else both.sum(0))
            dist.all_gather_into_tensor(parts, mine)
            assert parts.equal(both)
            dist.gather(mine, None if rank else list(parts.zero_()))
            assert parts.equal(both)
            dist.scatter(out.zero_(), None if rank else list(both))
            assert out.equal(mine)
            dist.reduce_scatter_tensor(out, both)
            assert out.equal(2 * mine)
            sending = dist.isend(mine, 1 - rank)
            dist.recv(out)
            assert sending.wait() and out.equal(both[1 - rank])
        dist.all_gather_object(words := [None, None], "x" * 40 * rank)
        assert words == ["", "x" * 40]


def check_waiting_needs_no_sched_yield(rank, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(os, "sched_yield", raising=False)
        for _ in range(5):
            dist.all_reduce(total := torch.ones(50_000))
        assert total[-1] == 2


def check_a_destroyed_group_works_while_it_is_held_and_is_then_freed(rank, size):
    pair = dist.new_group()
    work = dist.all_reduce(total := torch.ones(1), group=pair, async_op=True)
    dist.destroy_process_group(pair)
    assert work.wait() and total == 2
    dist.all_reduce(total, group=pair)
    assert total == 4 and dist.get_rank(pair) == rank
    comm = pair._comm
    del pair, work
    dist.barrier()
    assert not comm


def check_all_to_all(rank, size):
    outputs = [torch.empty(rank + 1) for _ in range(size)]
    dist.all_to_all(outputs, [torch.full((r + 1,), 10.0 * rank + r) for r in range(size)])
    assert [out.tolist() for out in outputs] == [[[0], [10]], [[1, 1], [11, 11]]][rank]
    dist.all_to_all_single(out := torch.empty(2), torch.arange(2.0) + 2 * rank)
    assert out.tolist() == [rank, rank + 2]
    rows, out = torch.arange(6).view(3, 2) + 6 * rank, torch.empty(1 + 4 * rank, 2).long()
    dist.all_to_all_single(out, rows, [[1, 0], [2, 3]][rank], [[1, 2], [0, 3]][rank])
    assert out[:, 0].tolist() == [[0], [2, 4, 6, 8, 10]][rank]
    with pytest.raises(dist.DistError, match="rank 1 expects other sizes"):
        dist.all_to_all_single(torch.empty(2 + 2 * rank), torch.ones(2))
    with pytest.raises(RuntimeError, match="3 rows .* among 2 ranks"):
        dist.all_to_all_single(torch.empty(3), torch.ones(3))


def check_recorded_collectives_against_one_process(rank, size):
    def room(*shape):
        return torch.empty(shape, dtype=torch.float64)

    ops, stack = dist.ReduceOp, torch.stack
    # Each as a rank calls it, and as rank r's result from both ranks' rows.
    cases = [
        (recorded.all_reduce, lambda x, r: x.sum(0)),
        (lambda x: recorded.all_reduce(x, ops.AVG), lambda x, r: x.mean(0)),
        (lambda x: recorded.all_reduce(x, ops.MAX), lambda x, r: x.amax(0)),
        (lambda x: recorded.all_reduce(x, ops.PRODUCT), lambda x, r: x.prod(0)),
        (lambda x: recorded.reduce(x, 1), lambda x, r: x.sum(0) * r),
        (lambda x: recorded.reduce(x, 1, ops.MIN), lambda x, r: x.amin(0) * r),
        (lambda x: recorded.broadcast(x, 1), lambda x, r: x[1]),
        (lambda x: stack(recorded.gather(x, 1)), lambda x, r: x * r),
        (lambda x: recorded.scatter(list(x), 1), lambda x, r: x[1, r]),
        (lambda x: recorded.all_gather(x)[1 - rank], lambda x, r: x[1 - r]),
        (lambda x: recorded.reduce_scatter(room(), list(x)), lambda x, r: x[:, r].sum()),
        (lambda x: recorded.reduce_scatter(room(), list(x), ops.MAX), lambda x, r: x[:, r].max()),
        (lambda x: stack(recorded.all_to_all(list(room(2)), list(x))), lambda x, r: x[:, r]),
        (
            lambda x: recorded.all_to_all_single(room(4 * rank), x, [2 * rank] * 2, [0, 2]),
            lambda x, r: x.flatten()[: 4 * r],
        ),
    ]
    for number, (collective, alone) in enumerate(cases):
        both = leaf([1.0, 5.0], [3.0, 2.0])
        mine = leaf(*both[rank].tolist())
        result = collective(mine)
        assert result.equal(alone(both, rank)), number
        ours = (rank + 1) * (result**3).sum()
        whole = sum((r + 1) * (alone(both, r) ** 3).sum() for r in range(size))
        for _ in range(2):
            (slope,) = torch.autograd.grad(ours, mine, create_graph=True)
            (expected,) = torch.autograd.grad(whole, both, create_graph=True)
            assert slope.allclose(expected[rank]), number
            ours, whole = slope.square().sum(), expected.square().sum()


def check_a_gradient_through_an_unrecorded_collective_warns(rank, size):
    layer = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.ones_(layer.weight)
    model = torch.nn.parallel.DistributedDataParallel(layer)
    total = model(torch.tensor([[1.0 + 2 * rank]])).sum()
    with warning_about("all_reduce", next_line()):
        dist.all_reduce(total)
        total.square().backward()
    assert layer.weight.grad.item() == 16
    layer.zero_grad()
    recorded.all_reduce(model(torch.tensor([[1.0 + 2 * rank]])).sum()).square().backward()
    assert layer.weight.grad.item() == 32


def check_only_the_part_that_was_overwritten_warns(rank, size):
    pair = leaf(1.0, 2.0) * 2
    with warning_about("all_reduce", next_line()):
        dist.all_reduce(pair[1])
        pair.sum().backward()


def check_a_loss_on_gathered_copies_warns(rank, size):
    mine, parts = leaf(1.0, 2.0) * 2, [torch.empty(2).double() for _ in range(size)]
    with warning_about("all_gather", next_line()):
        dist.all_gather(parts, mine)
        parts[rank] = mine
        torch.cat(parts).logsumexp(0).backward()
    mine, whole = leaf(1.0, 2.0) * 2, torch.empty(2, 2).double()
    with warning_about("all_gather", next_line()):
        dist.all_gather_into_tensor(whole, mine)
        (whole @ mine).sum().backward()


def check_collectives_for_a_log_are_silent(rank, size):
    weight = leaf(1.0, 2.0)
    dist.broadcast(weight, 0)
    hidden = weight * 2
    loss = hidden.sum()
    dist.all_gather(parts := [torch.empty(2).double() for _ in range(size)], hidden)
    assert torch.cat(parts).numpy().sum() == 12
    dist.all_reduce(hidden)
    dist.all_reduce(loss.clone())
    loss.backward()
    dist.all_reduce(loss)
    assert loss == 12 and weight.grad.tolist() == [2, 2]


if __name__ == "__main__":
    run_checks(dict(globals()))
