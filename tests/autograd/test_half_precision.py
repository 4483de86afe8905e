"""Gradients of repeated elements add up in float32. In bfloat16 a sum of ones stalls at 256."""

import pytest
from support.library import torch

F = torch.nn.functional
N = 600
FIRST = torch.zeros(N, dtype=torch.long)


def written_then_read(x):
    copy = x.clone()
    copy[0, 0, 1] = 0
    return copy.view(-1)[FIRST]


def summed_at_one_place(x):
    ones = x.new_ones(N)
    return x * x.new_zeros(2).index_put_((FIRST,), ones, accumulate=True)


AS_IN_PYTORCH = {
    "gather": lambda x: x.view(-1).gather(0, FIRST),
    "take_along_dim": lambda x: x.view(-1).take_along_dim(FIRST, 0),
    "cummax": lambda x: F.pad(x.view(-1), (0, N)).cummax(0).values,
    "expand": lambda x: x.expand(N, 1, 2, 2),
    "slice of expand": lambda x: x.expand(N, 1, 2, 2)[1:],
    "rows of expand": lambda x: torch.stack(x.expand(N, 1, 2, 2).unbind()),
    "as_strided": lambda x: x.as_strided((N,), (0,)),
    "repeat": lambda x: x.repeat(N, 1, 1, 1),
    "broadcast": lambda x: x + x.new_zeros(N, 1, 1, 1),
}
BEYOND_PYTORCH = {
    "index": lambda x: x.view(-1)[FIRST],
    "two indices": lambda x: x[:, :, FIRST, FIRST - 2],
    "indices apart": lambda x: x[FIRST, :, FIRST],
    "index_select": lambda x: x.index_select(2, FIRST),
    "take": lambda x: x.take(FIRST),
    "embedding": lambda x: F.embedding(FIRST, x[0, 0]),
    "embedding_bag": lambda x: F.embedding_bag(FIRST[None], x[0, 0], mode="mean"),
    "repeat_interleave": lambda x: x.repeat_interleave(torch.tensor([N, 2]), 2),
    "unfold": lambda x: F.pad(x.view(-1), (N, N)).unfold(0, N, 1),
    "patches": lambda x: F.unfold(x, 25, padding=24),
    "max_pool": lambda x: F.max_pool2d(F.pad(x, (24,) * 4), 25, 1),
    "adaptive_avg_pool": lambda x: F.adaptive_avg_pool2d(x, 60),
    "interpolate": lambda x: F.interpolate(x, size=60),
    "pad": lambda x: F.pad(x, (30,) * 4, mode="replicate"),
    "grid_sample": lambda x: F.grid_sample(x, x.new_zeros(1, 60, 60, 2), align_corners=False),
    "cat": lambda x: torch.cat([x] * N),
    "many reads": lambda x: torch.stack([x[0, 0, 0] for _ in range(N)]),
    "many uses": lambda x: torch.stack([x * 1 for _ in range(N)]),
    "many uses of a result": lambda x: torch.stack([x * 1] * N),
    "reads and uses": lambda x: torch.cat([x[0, 0, 0], x.flatten()] * N),
    "written, then read": written_then_read,
    "index_put_": summed_at_one_place,
}
REPEATS = AS_IN_PYTORCH | BEYOND_PYTORCH


def gradient(function, dtype, create_graph=False):
    x = torch.tensor([[[[4.0, 3.0], [2.0, 1.0]]]], dtype=dtype, requires_grad=True)
    y = function(x)
    return torch.autograd.grad(y, x, torch.ones_like(y), create_graph=create_graph)[0].detach()


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    "name", [*AS_IN_PYTORCH, *(pytest.param(n, marks=pytest.mark.beyond) for n in BEYOND_PYTORCH)]
)
def test_repeats_add_up_in_float32(name, create_graph):
    found = gradient(REPEATS[name], torch.bfloat16, create_graph)

    assert found.dtype == torch.bfloat16
    exact = gradient(REPEATS[name], torch.float64)
    torch.testing.assert_close(found.double(), exact, rtol=2**-7, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_gradient_does_not_saturate(dtype):
    table = torch.zeros(2, dtype=dtype, requires_grad=True)
    table.gather(0, torch.zeros(4096, dtype=torch.long)).sum().backward()
    assert table.grad.tolist() == [4096.0, 0.0]


@pytest.mark.beyond
def test_a_hook_sees_the_whole_sum_in_the_tensors_own_dtype():
    x, seen = torch.ones(1, dtype=torch.bfloat16, requires_grad=True), []
    y = x * 1
    y.register_hook(seen.append)

    torch.cat([y] * 512).sum().backward()

    assert [(grad.dtype, grad.item()) for grad in (*seen, x.grad)] == [(torch.bfloat16, 512)] * 2
