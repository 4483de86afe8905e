"""`compile` on CUDA tensors: replays give what eager calls do, in fewer launches."""

import pytest
from support.guarded import needs_compiler
from support.twins import causes, compare

import glassgrad as gg
from glassgrad import nn
from glassgrad._transforms.capture.owners import compiled_part_of
from glassgrad.nn import functional as F

pytestmark = [needs_compiler, pytest.mark.usefixtures("kernels")]


def rand(*shape, **options):
    return gg.rand(shape, device="cuda", **options)


def warm(function, *args):
    compiled = gg.compile(function)
    for _ in range(3):
        compiled(*args)
    assert compiled_part_of(compiled).hits, causes(compiled_part_of(compiled))
    return compiled


def chain(x, y):
    return (x * y + 2).tanh() * x - y


def test_a_group_is_one_launch_and_so_is_its_backward(traffic):
    x, y, seed = rand(3, 50, requires_grad=True), rand(50), rand(3, 50)
    compiled = warm(chain, x, y)
    traffic.clear()
    result = compiled(x, y)
    assert +traffic == {"launches": 1}
    (gradient,) = gg.autograd.grad(result, x, seed)
    assert +traffic == {"launches": 2}

    expected = chain(x, y)
    gg.testing.assert_close((result, gradient), (expected, *gg.autograd.grad(expected, x, seed)))


@pytest.mark.parametrize("whole", [True, False])
def test_training_with_dropout_and_running_statistics(traffic, whole):
    counts = []

    def program(compile):
        layers = nn.Linear(6, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout(0.3), nn.Linear(8, 3)
        model = nn.Sequential(*layers).cuda()
        optimizer = gg.optim.SGD(model.parameters(), lr=0.1)
        forward = model if whole else compile(model)

        def step(x, labels):
            optimizer.zero_grad()
            loss = F.cross_entropy(forward(x), labels)
            loss.backward()
            optimizer.step()
            return loss.item()

        step = compile(step) if whole else step
        for _ in range(6):
            batch = rand(5, 6), gg.randint(3, (5,)).cuda()
            traffic.clear()
            loss = step(*batch)
            count = traffic.copy()
            yield loss, model.state_dict()
        counts.append(count)
        yield rand(2)

    compiled = compare(program)
    eager, replayed = counts
    assert compiled.hits >= 3, causes(compiled)
    assert replayed["waits"] <= eager["waits"] and replayed["uploads"] <= eager["uploads"]


@pytest.mark.parametrize("dtype", [gg.float64, gg.float16, gg.bfloat16, gg.int32])
def test_views_writes_and_promotion(dtype):
    def program(compile):
        total = gg.zeros(4, 4, dtype=dtype, device="cuda")

        @compile
        def step(x, scale):
            y = (x.t() * 3 + 1).clone()
            y[1:, 2] *= x[0, :3]
            total.add_(y)
            return gg.cat([y, x])[2:], y.t()[1], x * scale, x[:0] + 1, gg.empty_like(x).shape

        for _ in range(4):
            yield step((rand(4, 4) * 9).to(dtype), rand(dtype=gg.float64)), total

    compiled = compare(program)
    assert compiled.hits == 2, causes(compiled)


def test_a_miss_undoes_writes_and_draws():
    def program(compile):
        total = gg.zeros(4, device="cuda")

        @compile
        def step(x):
            total.add_(rand(4))
            return x * 2 if x.sum() > 0 else x[x < -1] * 3

        for sign in (1, 1, 1, -1, 1, -1, -1, -1, -2):
            yield step(gg.tensor([0.5, 0.7, 2, 3], device="cuda") * sign), total

    compiled = compare(program)
    assert compiled.hits and "has changed" in causes(compiled)


def test_a_miss_does_not_lose_an_earlier_error():
    x = rand(4)
    compiled = warm(lambda x: x * 2 if x.sum() > 0 else x, x)
    x[gg.tensor([9], device="cuda")]

    with pytest.raises(IndexError, match="index out of range"):
        compiled(x)


@pytest.mark.filterwarnings("ignore::glassgrad.GradientWarning")
def test_second_derivatives_and_a_write_before_backward():
    def program(compile):
        compiled = compile(chain)
        for call in range(5):
            x, y = rand(5, requires_grad=True), rand(5)
            result = compiled(x * 1, y)
            y.mul_(2)
            (gradient,) = gg.autograd.grad(result.sum(), x, create_graph=call == 4)
            yield gradient, call == 4 and gg.autograd.grad(gradient.sum(), x)

    assert compare(program).hits


def on_a_stream(x):
    with gg.cuda.stream(gg.cuda.current_stream()):
        return x * 2


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: (x * 2).cpu(), "both on the CPU and on a GPU"),
        (lambda x: x * gg.tensor(2.0), "both on the CPU and on a GPU"),
        (lambda x: x.view(gg.int32) * 2, "as another dtype"),
        (lambda x: gg.cuda.synchronize() or x * 2, "calls cuda."),
        (on_a_stream, ""),
    ],
)
def test_what_is_doubtful_runs_eagerly(function, cause):
    def program(compile):
        compiled = compile(function)
        for _ in range(5):
            yield compiled(rand(3))

    compiled = compare(program)
    assert not compiled.hits and compiled.notes and cause in causes(compiled)


def test_the_two_devices_have_a_capture_each():
    def program(compile):
        compiled = compile(chain)
        for device in ("cpu", "cuda") * 4:
            yield compiled(gg.rand(5, device=device), gg.rand(5, device=device))

    assert len(compare(program).programs) == 2


def test_a_device_as_an_argument_counts_by_value():
    def program(compile):
        compiled = compile(lambda device: gg.randn(3, device=device) * 2)
        for _ in range(4):
            yield compiled(gg.device("cuda"))

    assert compare(program).hits == 2


def test_a_call_of_cupy_is_not_skipped(cupy):
    compiled = gg.compile(lambda x: cupy.cuda.Device().synchronize() or x * 2)
    for _ in range(4):
        compiled(rand(3))

    assert not compiled_part_of(compiled).hits
