"""glassgrad's own kernels for the GPU: their results, their number, and that NVRTC takes them."""

import ctypes
import importlib.util
import math
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support.guarded import needs_compiler
from support.on_device import OPS, arguments, assert_same, cases, seeds_for
from support.table import outputs_of, values

import glassgrad as gg
from glassgrad import nn
from glassgrad._dispatch.interceptors import watching
from glassgrad._kernels.gpu import draws, launch, rows
from glassgrad._kernels.gpu.maps import DeviceMap
from glassgrad.nn import functional as F
from glassgrad.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("kernels")
ELEMENTWISE = [op for op in OPS if op.elementwise and not op.cpu_only]


def with_gradients(outputs, leaves):
    tracked = [output for output in outputs if output.requires_grad]
    if not tracked:
        return outputs
    return [
        *outputs,
        *gg.autograd.grad(tracked, leaves, seeds_for(tracked), materialize_grads=True),
    ]


def compare(function, *tensors, tolerance=1e-5):
    def results(device):
        given = [t.detach().to(device).requires_grad_(t.is_floating_point()) for t in tensors]
        return with_gradients([function(*given)], [t for t in given if t.requires_grad])

    assert_same(results("cuda"), results("cpu"), tolerance)


@pytest.mark.parametrize("op", ELEMENTWISE, ids=lambda op: op.name)
def test_an_op_and_its_backward_match_the_cpu(op):
    def results(device):
        args, leaves = arguments(op, next(cases(op, np.float32)), device)
        return with_gradients(outputs_of(op, args), leaves)

    assert_same(results("cuda"), results("cpu"), 1e-4)


@needs_compiler
@pytest.mark.parametrize("function", [F.gelu, F.silu, F.softplus, gg.tanh, gg.sin, gg.atan])
def test_an_op_is_one_launch_and_so_is_its_backward(traffic, function):
    x = gg.ones(300, device="cuda", requires_grad=True)
    traffic.clear()
    result = function(x)
    assert +traffic == {"launches": 1}
    gg.autograd.grad(result, x, x.detach())
    assert +traffic == {"launches": 2}


@pytest.mark.filterwarnings("ignore::glassgrad.GradientWarning")
@pytest.mark.parametrize("function", [gg.pow, gg.remainder, gg.maximum, gg.lt, gg.div, gg.fmod])
@pytest.mark.parametrize("dtype", [gg.float32, gg.float64])
def test_special_values_and_broadcasting(function, dtype):
    x = gg.tensor([0, -0.0, 0.5, -7, 2, 1e9, math.inf, -math.inf, math.nan], dtype=dtype)
    there = x.cuda()

    assert_same([function(there[:, None], there)], [function(x[:, None], x)], 1e-6)


@pytest.mark.parametrize("dtype", [gg.int8, gg.uint8, gg.int64, gg.float16, gg.bfloat16])
def test_other_dtypes_and_layouts(dtype):
    x = (gg.arange(120).reshape(2, 3, 4, 5) * 37 - 900).to(dtype)

    def function(x):
        turned = x.permute(3, 0, 2, 1)[::2]
        return gg.maximum(turned * 3, turned[0, 0])

    there, here = function(x.cuda()), function(x)
    assert there.tolist() == here.tolist() and there.stride() == here.stride()


@needs_compiler
def test_a_function_of_several_ops_is_one_kernel(cupy):
    fused = DeviceMap(lambda x, y, n: (np.tanh(x * n) + y, x > y))
    x, y = np.linspace(-2, 2, 700), np.array([[0.5], [-1]])
    total, above = fused(cupy.asarray(x), cupy.asarray(y), 3)

    np.testing.assert_allclose(total.get(), np.tanh(x * 3) + y, 1e-14, 1e-14)
    assert above.tolist() == (x > y).tolist()


@pytest.mark.parametrize("shape", [(5, 1), (4, 300)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(gg.float32, 1e-4), (gg.float64, 1e-11)])
def test_row_kernels_match_the_cpu(shape, dtype, tolerance):
    gg.manual_seed(0)
    x = gg.randn(shape[::-1], dtype=dtype).T * 3 + 5
    weight, bias = gg.rand(2, shape[1], dtype=dtype) + 0.5
    target = gg.randint(shape[1], shape[:1]).index_fill(0, gg.tensor([1]), -100)

    for function in (F.softmax, F.log_softmax):
        compare(lambda x, f=function: f(x, -1), x, tolerance=tolerance)
    for given in ((), (weight, bias)):
        compare(
            lambda x, *p: F.layer_norm(x, shape[1:], *p, eps=0.1), x, *given, tolerance=tolerance
        )
    compare(lambda x, w: F.rms_norm(x, shape[1:], w, 0.1), x, weight, tolerance=tolerance)
    for how, weights in (("mean", None), ("mean", weight), ("sum", weight), ("none", None)):

        def loss(x, target, how=how, weights=weights):
            there = None if weights is None else weights.to(x.device)
            return F.cross_entropy(x, target, there, reduction=how)

        compare(loss, x, target, tolerance=tolerance)


@pytest.mark.parametrize("keys", [2, 150])
def test_attention_matches_the_cpu(keys):
    gg.manual_seed(0)
    operands = gg.randn(1, 2, 3, 4), gg.randn(1, 2, keys, 4), gg.randn(1, 2, keys, 4)
    mask = gg.rand(3, keys) > gg.tensor([[0.3], [1], [0]])  # The second query sees nothing.

    compare(lambda *heads: F.scaled_dot_product_attention(*heads, is_causal=True), *operands)
    compare(F.scaled_dot_product_attention, *operands, mask)


def test_a_class_out_of_range_is_reported():
    loss = F.cross_entropy(gg.ones(1, 3, device="cuda"), gg.tensor([3], device="cuda"))

    with pytest.raises(IndexError, match="index out of range"):
        loss.item()


def test_subnormal_numbers_survive():
    logs = gg.tensor([0.0, 95.0], device="cuda").softmax(0).log()

    assert logs[0].item() == pytest.approx(-95, abs=0.01)


def test_draws_follow_their_distributions():
    gg.manual_seed(0)
    uniform, normal = gg.rand(20000, device="cuda").cpu(), gg.randn(20000, device="cuda").cpu()
    kept = F.dropout(gg.ones(20000, device="cuda"), 0.75).cpu()
    waits = gg.empty(20000, device="cuda").exponential_(2).cpu()

    assert uniform.min() >= 0 and uniform.max() < 1 and kept.unique().tolist() == [0, 4]
    for sample, mean, std in (
        (uniform, 0.5, 12**-0.5),
        (normal, 0, 1),
        (kept, 1, 3**0.5),
        (waits, 0.5, 0.5),
    ):
        assert [sample.mean().item(), sample.std().item()] == pytest.approx(
            [mean, std], abs=std / 30
        )


def test_the_generator_is_philox(cupy):
    out = cupy.empty(1)
    draws.program("uniform", out.dtype).launch(1, out, 1, 0, 0.0, 1.0)

    # Its first two words for a key and a counter of zero.
    assert out.item() == (0x6627E8D5_E169C58D >> 11) / 2**53


def test_a_checkpoint_repeats_the_draws():
    x = gg.ones(200, device="cuda", requires_grad=True)
    result = checkpoint(F.dropout, x, use_reentrant=False)
    result.sum().backward()

    np.testing.assert_array_equal(values(x.grad), values(result))


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.mix = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.out = nn.Sequential(nn.Linear(width, width), nn.Dropout(0.1))
        layers = nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        self.mlp = nn.Sequential(nn.LayerNorm(width), *layers)

    def forward(self, x):
        heads = [
            p.unflatten(2, (2, -1)).transpose(1, 2) for p in self.mix(self.norm(x)).chunk(3, 2)
        ]
        mixed = F.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


@needs_compiler
def test_a_gpt_step_launches_little_and_never_waits(traffic):
    gg.manual_seed(0)
    layers = nn.Embedding(11, 8), Block(8), Block(8), nn.LayerNorm(8), nn.Linear(8, 11)
    model, tokens = nn.Sequential(*layers).cuda(), gg.randint(11, (2, 5)).cuda()
    optimizer, ops = gg.optim.AdamW(model.parameters()), []

    def step():
        optimizer.zero_grad()
        F.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
        optimizer.step()

    def count(op, args):
        ops.append(op.name)
        return op.function(*args)

    with watching("interceptors", count):
        step()
        ops.clear()
        step()
    traffic.clear()
    step()

    assert set(+traffic) == {"launches"}
    assert traffic["launches"] <= 1.2 * len(ops)


def nvrtc():
    nvidia = importlib.util.find_spec("nvidia")
    folders = nvidia.submodule_search_locations if nvidia else ()
    found = sorted(path for f in folders for path in Path(f).glob("*/lib/libnvrtc*.so.*"))
    if not found:
        pytest.skip("needs the package nvidia-cuda-nvrtc")
    return [ctypes.CDLL(path) for path in found if ".alt" not in path.name][-1]


def test_nvrtc_compiles_every_kernel(cupy, traffic, monkeypatch):
    library = nvrtc()
    programs = [
        module.program(name, np.dtype(dtype))
        for module, names in ((rows, rows.SOURCES), (draws, draws.RECIPES))
        for name in names
        for dtype in ("f4", "f8")
    ]
    # `compile` would refuse a function of this file that appends to a list.
    monkeypatch.setattr(launch.Program, "launch", property(launches := mock.Mock()))
    for op in ELEMENTWISE:
        args, leaves = arguments(op, next(cases(op, np.float32)), "cuda")
        with_gradients(outputs_of(op, args), leaves)
    for dtype in (gg.float64, gg.float32, gg.float16, gg.bfloat16):
        parameter = gg.ones(2, dtype=dtype, device="cuda", requires_grad=True)
        parameter.grad = gg.ones_like(parameter)
        gg.optim.AdamW([parameter]).step()
    for dtype in (gg.float64, gg.float32, gg.float16, gg.bfloat16):
        fused = gg.compile(lambda x, y: F.gelu(gg.where(x > y, x * 3, y).exp() + 1).double())
        x = gg.ones(2, 3, dtype=dtype, device="cuda", requires_grad=True)
        for _ in range(3):
            fused(x, x[0].detach()).sum().backward()
        assert "gt+mul+where+exp+add+gelu" in (report := gg.debug.explain(fused))
        assert "1 replayed" in report
    programs += [call.args[0] for call in launches.call_args_list]
    sources = sorted({program.source.removeprefix(launch.PRELUDE) for program in programs})
    # As one program, since most of the time goes to starting the compiler.
    whole = launch.PRELUDE + "".join(
        f"namespace n{at} {{\n{source.replace('void kernel', f'void kernel{at}')}\n}}\n"
        for at, source in enumerate(sources)
    )
    options = [option.encode() for option in (*launch.OPTIONS, "-arch=sm_80")]
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    library.nvrtcCreateProgram(ctypes.byref(program), whole.encode(), b"all.cu", 0, None, None)
    status = library.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * 8)(*options))
    library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    library.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))

    assert len(sources) > 150
    assert status == 0, log.value.decode()
