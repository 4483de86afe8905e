"""Sizes never wrap around, what cannot fit is refused at once, and a small result is cheap."""

import gc
import itertools
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
from support.programs import python

import glassgrad as gg
from glassgrad._core import capacity
from glassgrad.nn import functional as F

CAPPED = """
import resource, sys, tracemalloc
import glassgrad as gg, scipy.special
from glassgrad import ones, tensor
from glassgrad.nn import functional as F

MOST, v, image = 2**63 - 1, gg.arange(4.0), gg.arange(16.0).view(1, 1, 4, 4)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for call in sys.argv[1:]:
    tracemalloc.start()
    try:
        answer = eval(call)
    except (RuntimeError, MemoryError, ValueError, IndexError):
        answer = "refused"
    greedy = tracemalloc.get_traced_memory()[1] > 64e6
    print("greedy" if greedy else answer.tolist() if gg.is_tensor(answer) else answer, flush=True)
    tracemalloc.stop()
"""
REFUSED = [
    "gg.combinations(ones(1000), 5)",
    "gg.combinations(ones(30), 15, True)",
    "gg.combinations(ones(10**6), 500_000)",
    "gg.tril_indices(10**6, 10**6)",
    "gg.tril_indices(MOST, MOST)",
    "gg.arange(MOST)",
    "gg.linspace(0, 1, MOST)",
    "gg.hann_window(MOST)",
    "v.repeat(10**7, 10**7)",
    "v.repeat_interleave(tensor([2**62] * 4))",
    "v.repeat_interleave(tensor([MOST, MOST, 2, 1]))",
    "v.tensor_split(2**40)",
    "ones(0).chunk(10**8)",
    "ones(1).expand(2**40).unbind()",
    "ones(1).expand(2**40).split(2)",
    "gg.unravel_index(tensor(1), (2**62, 2**62, 4))",
    "gg.cdist(ones(10**6, 1), ones(10**6, 1), 1)",
    "F.pdist(ones(10**6, 1))",
    "F.interpolate(image, (10**7, 10**7), mode='bicubic')",
    "F.pad(image, (10**7,) * 4, 'replicate')",
    "gg.mvlgamma(v + 9, 2**40)",
    "gg.empty(2**62, 4, device='meta')",
    "gg.func.jacrev(gg.sin)(ones(10**6))",
    "gg.func.jacfwd(gg.sin)(ones(10**6))",
    "gg.autograd.functional.hessian(gg.norm, ones(10**6))",
    "F.max_pool1d(image[0], MOST, padding=MOST // 2)",
]
CHEAP = {
    "gg.tril_indices(2**40, 2**40, 2 - 2**40) - tensor([[2**40], [0]])": [[-2, -1, -1], [0, 0, 1]],
    "gg.triu_indices(2**62, 2)": [[0, 0, 1], [0, 1, 1]],
    "gg.diff(v, n=2**40)": [],
    "gg.diff(ones(2**40, 0), n=2**40 - 2, dim=0)": [[], []],
    "gg.combinations(v, 2**40)": [],
    "v.repeat(2**40, 0).numel()": 0,
    "ones(2**40, 0).tril().numel()": 0,
    "ones(1, 2).triu(-MOST - 1)": [[1.0, 1.0]],
    "F.pad(v[None], (-MOST - 1, MOST), 'replicate')": [[3.0, 3.0, 3.0]],
    "F.interpolate(ones(1, 1, 20_000, 1), (1, 20_000), mode='bilinear').mean()": 1.0,
    "F.max_pool2d(image, 20_001, padding=10_000)": [[[[15.0]]]],
    "F.avg_pool2d(image, 2**33, padding=2**32, count_include_pad=False)": [[[[7.5]]]],
    "F.conv1d(image[0], ones(1, 4, 2), padding=2**40, stride=2**40)": [[[0.0, 52.0, 0.0]]],
    "F.fold(ones(1, 1, 3), (1, 2), 1, padding=(0, 2**40), stride=2**40)": [[[[1.0, 0.0]]]],
    "F.conv2d(ones(4, 8, 3, 3), ones(32, 8, 3, 3), None, 2000, 20_000).sum()": 9216.0,
    "(ones(2**40, 0, 0) @ ones(2**40, 0, 0)).numel()": 0,
    "ones(2**40, 0).cummax(0).values.numel()": 0,
    "v.expand(2**40, 4).take(tensor([-1, 5]))": [3.0, 1.0],
    "v.expand(2**40, 4).index_select(0, tensor([7]))": [[0.0, 1.0, 2.0, 3.0]],
    "gg.fft.fftn(ones(20_000, 1), (1, 20_000)).real.mean()": 1.0,
    "F.multilabel_margin_loss(ones(2**14), (gg.arange(2**14) < 1).long() - 1) * 2**14": 16383.0,
    "F.pdist(ones(200, 2000)).sum()": 0.0,
    "gg.special.chebyshev_polynomial_t(tensor([-1.0, 1]), tensor(2.0**40))": [1.0, 1.0],
    "gg.special.hermite_polynomial_h(v[1:2], 2**40).isfinite()": [False],
}


@pytest.fixture(scope="module")
def answers():
    if sys.platform != "linux":
        pytest.skip("needs a cap on memory")
    calls = [*REFUSED, *CHEAP]
    return dict(zip(calls, python("-c", CAPPED, *calls).stdout.splitlines()))


@pytest.mark.parametrize("call", REFUSED)
def test_a_result_that_cannot_fit_is_refused_at_once(call, answers):
    assert answers.get(call) == "refused"


@pytest.mark.parametrize("call", CHEAP)
def test_a_small_result_needs_little(call, answers):
    assert answers.get(call) == str(CHEAP[call])


@pytest.mark.parametrize("rows", [1, 20_000], ids=["numpy", "compiled"])
@pytest.mark.parametrize("index", [-(2**63), 2**62, 2**63 - 1, 3, -4])
def test_an_index_out_of_range_adds_nothing(index, rows):
    table, indices = gg.zeros(3, 4), gg.tensor([0] * (rows - 1) + [index])

    with pytest.raises(IndexError, match=f"index {index} is out of bounds"):
        table.index_put_((indices,), gg.ones(rows, 4), accumulate=True)

    assert not table.any()


@pytest.mark.parametrize("index", [[2**64 - 1], [-1, 2**63], np.array([2**64 - 1], np.uint64)])
def test_an_index_beyond_int64_does_not_count_from_the_end(index):
    with pytest.raises((IndexError, ValueError), match="Overflow|out of bounds"):
        gg.ones(3)[index]


def test_a_huge_step_leaves_a_positive_stride():
    x = gg.arange(6).view(2, 3)
    for part, expected in ((x[:: sys.maxsize], [[0, 1, 2]]), (x[:, 1 :: sys.maxsize], [[1], [4]])):
        assert part.tolist() == expected and min(part.stride()) > 0


def test_the_indices_of_every_small_triangle():
    for rows, columns, offset in itertools.product(range(5), range(5), range(-6, 7)):
        for ours, numpys in (
            (gg.tril_indices, np.tril_indices),
            (gg.triu_indices, np.triu_indices),
        ):
            expected = np.stack(numpys(rows, offset, columns)).tolist()
            assert ours(rows, columns, offset).tolist() == expected


@pytest.mark.parametrize("mode", ["nearest", "linear", "replicate"])
def test_an_element_that_is_read_very_often_gets_all_its_gradient(mode):
    x = gg.ones(1, 1, 1, requires_grad=True)
    y = F.pad(x, (99_999, 0), mode) if mode == "replicate" else F.interpolate(x, 100_000, mode=mode)

    y.sum().backward()

    assert x.grad.item() == pytest.approx(100_000, rel=1e-3)


def test_a_convolution_that_is_mostly_padding_equals_one_of_a_padded_image():
    gg.manual_seed(0)
    x, w = (gg.randn(s, dtype=gg.float64, requires_grad=True) for s in ((2, 2, 3, 4), (2, 2, 3, 2)))
    options = {"stride": (101, 1), "dilation": (50, 200)}

    direct = F.conv2d(x, w, padding=(151, 200), **options)
    padded = F.conv2d(F.pad(x, (200, 200, 151, 151)), w, **options)

    assert direct.any()
    gg.testing.assert_close(direct, padded)
    gg.testing.assert_close(*(gg.autograd.grad(y.square().sum(), (x, w)) for y in (direct, padded)))


@pytest.mark.parametrize("x", [-1.0, -0.3, 0.0, 0.7, 1.0, 1.0001, -1.0001])
@pytest.mark.parametrize("kind", "tuvw")
def test_a_chebyshev_polynomial_of_high_degree_obeys_its_recurrence(kind, x):
    degrees = gg.arange(4095.0, 4100, dtype=gg.float64)  # on both sides of the change of method
    values = getattr(gg.special, f"chebyshev_polynomial_{kind}")(degrees.new_tensor(x), degrees)

    gg.testing.assert_close(values[2:], 2 * x * values[1:-1] - values[:-2], rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize(
    "op",
    [
        lambda x: F.interpolate(x, scale_factor=1.1, mode="linear"),
        lambda x: F.pad(x, (1, 1), "reflect"),
        lambda x: F.adaptive_avg_pool1d(x, x.shape[-1] - 1),
        lambda x: F.conv1d(x, gg.ones(1, 1, 3)),
    ],
    ids=["interpolate", "pad", "pool", "convolve"],
)
def test_changing_lengths_keep_a_bounded_number_of_bytes(op, monkeypatch):
    monkeypatch.setattr(capacity, "TABLE_BYTES", 4 << 20)
    op(gg.ones(1, 1, 20_000, requires_grad=True)).sum().backward()
    tracemalloc.start()
    try:
        for length in range(20_001, 20_031):
            op(gg.ones(1, 1, length, requires_grad=True)).sum().backward()
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()

    assert kept < 1.1 * capacity.TABLE_BYTES


def test_no_cache_keeps_what_a_functions_forward_closes_over():
    def scale_by(factor):
        class Scale(gg.autograd.Function):
            forward = staticmethod(lambda x, power=1: x * factor**power)
            setup_context = staticmethod(lambda ctx, inputs, output: None)

        assert Scale.apply(gg.ones(1, requires_grad=True)) == 2
        return weakref.ref(factor)

    factor = scale_by(gg.tensor([2.0]))
    gc.collect()

    assert factor() is None
