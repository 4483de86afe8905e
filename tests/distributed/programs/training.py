"""DistributedDataParallel on two ranks, against one process that sees the whole batch."""

import copy
from collections import UserDict

import pytest
import torch
import torch.distributed as dist
from harness import next_line, run_checks, warning_about
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, DistributedSampler


def network(seed=0):
    torch.manual_seed(seed)
    layers = nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 1)
    return nn.Sequential(*layers).double()


def batch(seed=1):
    torch.manual_seed(seed)
    return torch.randn(2, 3, 4, dtype=torch.float64)


def loss(model, inputs):
    return (model(inputs) ** 2).mean()


def assert_same_gradients(model, reference):
    for ours, expected in zip(model.parameters(), reference.parameters(), strict=True):
        assert (ours.grad is None) == (expected.grad is None)
        assert ours.grad is None or (ours.grad - expected.grad).abs().max() < 1e-13


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.branches = nn.ModuleList(nn.Linear(4, 1).double() for _ in range(3))

    def forward(self, inputs, branch):
        return {"score": inputs * 2 if branch is None else self.branches[branch](inputs)}


def check_halves_of_a_batch_follow_the_whole(rank, size):
    for capacity in (None, 1e-4):
        whole, half = network(0), DDP(network(rank), bucket_cap_mb=capacity)
        for model in (whole, half):
            optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
            for step in range(10):
                optimizer.zero_grad(set_to_none=step % 2 == 0)
                loss(model, batch(step)[rank if model is half else ...]).backward()
                optimizer.step()
        for ours, expected in zip(half.parameters(), whole.parameters()):
            assert (ours - expected).abs().max() < 1e-12
    everyone = [None] * size
    dist.all_gather_object(everyone, [p.tolist() for p in half.parameters()])
    assert everyone[0] == everyone[1]


def check_buckets_leave_before_backward_ends(rank, size):
    model, sent = DDP(network(), bucket_cap_mb=1e-4), []
    model.module[0].weight.register_hook(lambda _: sent.append(len(model._reducer._sent)))
    loss(model, batch()[rank]).backward()
    assert sent[0] >= 2


def check_no_sync_accumulates_locally(rank, size):
    model, whole, local = DDP(network()), network(), network()
    with model.no_sync():
        loss(model, batch(1)[rank]).backward()
    loss(local, batch(1)[rank]).backward()
    assert_same_gradients(model, local)
    loss(model, batch(2)[rank]).backward()
    (loss(whole, batch(1)) + loss(whole, batch(2))).backward()
    assert_same_gradients(model, whole)


def check_two_forwards_then_two_backwards(rank, size):
    model, whole = DDP(network()), network()
    for value in [loss(model, batch(seed)[rank]) for seed in (1, 2)]:
        value.backward()
    (loss(whole, batch(1)) + loss(whole, batch(2))).backward()
    assert_same_gradients(model, whole)


def check_ranks_may_use_different_parameters(rank, size):
    model, whole = DDP(Branches(), bucket_cap_mb=1e-5), Branches()
    model(batch()[rank], rank)["score"].sum().backward()
    (sum(whole(batch()[r], r)["score"].sum() for r in range(size)) / size).backward()
    assert_same_gradients(model, whole)
    assert model.module.branches[2].weight.grad is None


def check_a_rank_may_use_no_parameter(rank, size):
    model, whole = DDP(Branches(), find_unused_parameters=True), Branches()
    model(batch()[rank].requires_grad_(), None if rank else 0)["score"].sum().backward()
    (whole(batch()[0], 0)["score"].sum() / size).backward()
    assert_same_gradients(model, whole)


def check_buffers_follow_rank_zero(rank, size):
    for follow in (True, False):
        model = DDP(nn.BatchNorm1d(4).double(), broadcast_buffers=follow)
        loss(model, batch()[rank]).backward()
        model.eval()(batch()[rank])
        expected = 0.1 * batch()[0 if follow else rank].mean(0)
        assert (model.module.running_mean - expected).abs().max() < 1e-13


def check_a_gradient_penalty(rank, size):
    model, whole = DDP(network()), network()
    for module, inputs in ((model, batch()[rank]), (whole, batch())):
        (slope,) = torch.autograd.grad(
            module(inputs.requires_grad_()).sum(), inputs, create_graph=True
        )
        (slope**2).mean().backward()
    assert_same_gradients(model, whole)


def check_checkpointing_a_layer_that_is_used_twice(rank, size):
    class Twice(nn.Module):
        def __init__(self, reentrant):
            super().__init__()
            self.layers, self.reentrant = network(), reentrant

        def forward(self, inputs):
            hidden = self.layers[0](inputs)
            for _ in range(2):
                hidden = checkpoint(self.layers[2], hidden, use_reentrant=self.reentrant)
            # The wrapper cannot see a result that is inside an object.
            return self.package(value=(hidden**2).mean())

    for reentrant, package in ((True, dict), (True, UserDict), (False, dict)):
        Twice.package = package
        model, whole = DDP(Twice(reentrant), bucket_cap_mb=1e-4), Twice(False)
        model(batch()[rank])["value"].backward()
        whole(batch())["value"].backward()
        assert_same_gradients(model, whole)


def check_the_bare_module_stays_local(rank, size):
    model, local = DDP(network()), network()
    loss(model, batch()[rank]).backward()
    if rank == 0:
        model.zero_grad()
        loss(model.module, batch()).backward()
        loss(local, batch()).backward()
        assert_same_gradients(model, local)


def check_a_failed_backward_does_not_spoil_the_next(rank, size):
    model, whole = DDP(network(), bucket_cap_mb=1e-4), network()
    with model.module[0].weight.register_hook(lambda _: 1 / 0), pytest.raises(ZeroDivisionError):
        loss(model, batch(5)[rank]).backward()
    model.zero_grad()
    loss(model, batch()[rank]).backward()
    loss(whole, batch()).backward()
    assert_same_gradients(model, whole)


def check_a_copy_averages_too(rank, size):
    model, whole = copy.deepcopy(DDP(network())), network()
    loss(model, batch()[rank]).backward()
    loss(whole, batch()).backward()
    assert_same_gradients(model, whole)
    assert next(iter(model.state_dict())) == "module.0.weight"


def check_different_models_are_refused(rank, size):
    with pytest.raises(RuntimeError, match=r"same model.*\[1, 2\] on rank 0.*\[1, 3\] on rank 1"):
        DDP(nn.Linear(2 + rank, 1))


def check_a_loader_with_workers_gives_each_rank_its_share(rank, size):
    sampler = DistributedSampler(range(6), shuffle=False)
    (items,) = DataLoader(range(6), batch_size=3, sampler=sampler, num_workers=1)
    assert items.tolist() == [rank, rank + 2, rank + 4]


def check_a_step_past_the_wrapper_warns_once(rank, size):
    model = DDP(network())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    with warning_about("drift apart", next_line(-2), next_line(3), next_line(4)) as seen:
        for _ in range(3):
            optimizer.zero_grad()
            model.module(batch()[rank]).sum().backward()
            optimizer.step()
            dist.all_reduce(torch.ones(1))
    assert len(seen) == 1


def check_local_gradients_that_do_no_harm_are_silent(rank, size):
    model = DDP(network())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for how in ("averaged later", "cleared", "zeroed", "averaged by hand", "penalty"):
        optimizer.zero_grad()
        if how != "penalty":
            loss(model.module, batch()[rank]).backward()
        if how in ("cleared", "zeroed"):
            model.zero_grad(set_to_none=how == "cleared")
        elif how == "averaged by hand":
            for parameter in model.parameters():
                dist.all_reduce(parameter.grad, dist.ReduceOp.AVG)
        else:
            loss(model, batch()[rank]).backward()
            sum(p.square().sum() + p.norm() + (p * p).sum() for p in model.parameters()).backward()
        optimizer.step()
    dist.all_gather_object(everyone := [None] * size, [p.tolist() for p in model.parameters()])
    assert everyone[0] == everyone[1]


def check_sparse_gradients(rank, size):
    class Lookup(nn.Module):
        def __init__(self, declared):
            super().__init__()
            torch.manual_seed(0)
            self.table, self.head = nn.Embedding(9, 4, sparse=declared), nn.Linear(4, 1)

        def forward(self, how, rank):
            rows = torch.tensor([1, 1, 4 + rank])
            if how == "dense":
                return self.head(self.table.weight[rows]).square().sum()
            found = nn.functional.embedding(rows, self.table.weight, sparse=True)
            return self.head(found if how else found.detach()).square().sum()

    for declared in (True, False):
        for hows in (("sparse", "sparse"), ("sparse", None), ("sparse", "dense"), (None, None)):
            model, whole = DDP(Lookup(declared).double()), Lookup(declared).double()
            for _ in range(2):
                model(hows[rank], rank).backward()
                (sum(whole(hows[r], r) for r in range(size)) / size).backward()
            for ours, expected in zip(model.parameters(), whole.parameters()):
                assert (ours.grad is None) == (expected.grad is None)
                if ours.grad is not None:
                    assert ours.grad.is_sparse == expected.grad.is_sparse
                    assert ours.grad.to_dense().allclose(expected.grad.to_dense())


def check_every_kind_of_float(rank, size):
    for dtype in (torch.half, torch.bfloat16, torch.float, torch.complex64):
        model = DDP(nn.Linear(2, 1, dtype=dtype))
        model(torch.full((2,), 1.0 + 2 * rank, dtype=dtype)).real.backward()
        assert model.module.weight.grad.tolist() == [[2, 2]]


def check_join_with_uneven_inputs(rank, size):
    for by_all in (True, False):
        model, whole = DDP(network(), bucket_cap_mb=1e-4), network()
        model.module.register_buffer("steps", torch.tensor(0))
        optimizers = [torch.optim.SGD(m.parameters(), lr=0.1) for m in (model, whole)]
        with model.join(divide_by_initial_world_size=by_all):
            for step in range(1 + 2 * rank):
                optimizers[0].zero_grad()
                loss(model, batch(step)[rank]).backward()
                optimizers[0].step()
                model.module.steps += 1
        for step in range(3):
            optimizers[1].zero_grad()
            value = loss(whole, batch(step)[1]) / (1 + by_all) if step else loss(whole, batch(0))
            value.backward()
            optimizers[1].step()
        assert model.module.steps == 3
        for ours, expected in zip(model.parameters(), whole.parameters()):
            assert (ours - expected).abs().max() < 1e-13


def check_join_can_stop_every_rank(rank, size):
    model = DDP(nn.SyncBatchNorm(4).double())
    with pytest.raises(RuntimeError, match="exhausted inputs"):
        with dist.algorithms.Join([model], throw_on_early_termination=True):
            for _ in range(1 + rank):
                loss(model, batch()[rank]).backward()


def check_sync_batch_norm_sees_the_whole_batch(rank, size):
    for cut, momentum in ((2, 0.1), (0, None)):
        torch.manual_seed(0)
        layers = nn.Conv1d(2, 3, 1), nn.BatchNorm1d(3, momentum=momentum), nn.Tanh()
        whole = nn.Sequential(*layers).double()
        nn.init.normal_(whole[1].weight)
        model = DDP(nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(whole)))
        assert type(model.module[1]) is nn.SyncBatchNorm
        mine = slice(cut, None) if rank else slice(cut)
        for inputs in torch.randn(2, 5, 2, 3, dtype=torch.float64) + 3:
            result, expected = model(inputs[mine]), whole(inputs)
            assert result.allclose(expected[mine])
            (result**3).sum().backward()
            ((expected**3).sum() / size).backward()
        assert_same_gradients(model, whole)
        assert all(map(torch.allclose, model.buffers(), whole.buffers()))
        assert model.module.eval()(inputs).allclose(whole.eval()(inputs))


if __name__ == "__main__":
    run_checks(dict(globals()))
