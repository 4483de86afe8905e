"""Collectives on three ranks."""

import os

import pytest
import torch
import torch.distributed as dist
from harness import run_checks


def check_environment_names_the_rank(rank, size):
    names = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")
    assert [int(os.environ[name]) for name in names] == [rank, rank, 3, 3]
    assert (size, dist.get_backend()) == (3, "gloo")


def check_cores_are_shared_out(rank, size):
    total = torch.tensor(torch.get_num_threads())
    dist.all_reduce(total)
    assert total <= max(size, os.cpu_count())


def check_every_reduction(rank, size):
    expected = {"SUM": 12, "PRODUCT": 60, "MIN": 3, "MAX": 5, "BAND": 0, "BOR": 7, "BXOR": 2}
    for name, value in expected.items():
        tensor = torch.tensor([rank + 3])
        dist.all_reduce(tensor, getattr(dist.ReduceOp, name))
        assert tensor.item() == value, name
    mean = torch.tensor(float(rank))
    dist.all_reduce(mean, dist.ReduceOp.AVG)
    assert mean.item() == 1.0


def check_every_dtype(rank, size):
    for name in "uint8 int8 int16 int32 int64 half bfloat16 float double complex64 bool".split():
        dtype = getattr(torch, name)
        summed, sent = (torch.tensor([0, rank, 1]).to(dtype) for _ in range(2))
        dist.all_reduce(summed)
        dist.broadcast(sent, src=2)
        assert summed.tolist() == torch.tensor([0, 3, 3]).to(dtype).tolist(), name
        assert sent.tolist() == torch.tensor([0, 2, 1]).to(dtype).tolist(), name


def check_views_leaves_and_empty_tensors(rank, size):
    table = torch.ones(2, 3)
    leaf = torch.ones(2, requires_grad=True)
    for tensor in (table.t()[1], leaf, torch.ones(0, 2)):
        dist.all_reduce(tensor)
    assert table.tolist() == [[1, 3, 1]] * 2
    assert leaf.tolist() == [3, 3] and leaf.is_leaf


def check_gathering(rank, size):
    mine = torch.full((2,), float(rank))
    parts, whole = [torch.empty(2) for _ in range(size)], torch.empty(size, 2)
    dist.all_gather(parts, mine)
    dist.all_gather_into_tensor(whole, mine)
    assert [part.tolist() for part in parts] == whole.tolist() == [[0, 0], [1, 1], [2, 2]]
    dist.gather(mine + 1, parts if rank == 1 else None, dst=1)
    assert parts[2][0] == (3 if rank == 1 else 2)


def check_scattering(rank, size):
    part = torch.empty(1)
    dist.scatter(part, list(torch.tensor([[5.0], [6.0], [7.0]])) if rank == 2 else None, src=2)
    assert part.item() == 5 + rank
    dist.reduce_scatter_tensor(part, torch.arange(3.0))
    assert part.item() == 3 * rank
    dist.reduce_scatter(part, list(torch.arange(3.0).view(3, 1) + rank), dist.ReduceOp.MAX)
    assert part.item() == rank + 2
    dist.reduce(part, dst=1)
    assert part.item() == (9 if rank == 1 else rank + 2)


def check_objects(rank, size):
    gathered, sent, at_root = [None] * size, [{"rank": rank}, "x" * rank], [None] * size
    dist.all_gather_object(gathered, "y" * rank)
    dist.broadcast_object_list(sent, src=1)
    dist.gather_object(rank, at_root if rank == 0 else None)
    assert gathered == ["", "y", "yy"] and sent == [{"rank": 1}, "x"]
    assert at_root == ([0, 1, 2] if rank == 0 else [None] * 3)


def check_work_can_be_awaited_in_any_order(rank, size):
    tensors = [torch.full((n,), float(rank)) for n in (20_000, 1, 7)]
    works = [dist.all_reduce(tensor, async_op=True) for tensor in tensors]
    for work in works[:: 1 if rank else -1]:
        assert work.wait() and work.is_completed()
    assert all((tensor == 3).all() for tensor in tensors)


def check_messages_go_round_a_ring(rank, size):
    received = torch.empty(20_000)
    sending = dist.isend(torch.full((20_000,), float(rank)), (rank + 1) % size)
    assert dist.recv(received) == (rank - 1) % size == received[-1]
    sending.wait()


def check_a_message_of_the_wrong_size_is_refused(rank, size):
    if rank == 0:
        dist.send(torch.ones(3), 1)
    elif rank == 1:
        with pytest.raises(dist.DistError, match="rank 0 sent 12 bytes"):
            dist.recv(torch.ones(2), 0)


def check_a_subgroup_leaves_the_others_alone(rank, size):
    pair = dist.new_group([0, 2])
    summed, sent = torch.tensor([rank + 1]), torch.tensor([rank])
    dist.all_reduce(summed, group=pair)
    dist.broadcast(sent, src=2, group=pair)
    assert (summed.item(), sent.item()) == ((2, 1) if rank == 1 else (4, 2))
    assert dist.get_rank(pair) == [0, -1, 1][rank]


def check_calls_that_differ_raise_on_every_rank(rank, size):
    with pytest.raises(dist.DistError, match=r"rank 0 .*float32\[2\].* rank 2 .*float32\[3\]"):
        dist.all_reduce(torch.ones(3 if rank == 2 else 2))
    with pytest.raises(dist.DistError, match="rank 1 called barrier"):
        dist.barrier() if rank == 1 else dist.broadcast(torch.ones(1), 0)


def check_bad_arguments_are_named(rank, size):
    with pytest.raises(TypeError, match="Tensor, but got list"):
        dist.all_reduce([1.0])
    with pytest.raises(ValueError, match="rank 7 is not part"):
        dist.broadcast(torch.ones(1), src=7)
    with pytest.raises(ValueError, match="list of 3 tensors"):
        dist.all_gather([torch.ones(1)], torch.ones(1))
    with pytest.raises(ValueError, match="BAND with torch.float32"):
        dist.all_reduce(torch.ones(1), dist.ReduceOp.BAND)
    with pytest.raises(ValueError, match="twice"):
        dist.init_process_group()


def check_joining_again(rank, size):
    dist.destroy_process_group()
    assert not dist.is_initialized()
    dist.init_process_group("nccl", rank=rank, world_size=size)
    assert dist.get_backend() == "nccl"


if __name__ == "__main__":
    run_checks(dict(globals()))
