"""Results and gradients have the same bits wherever their operands lie in memory."""

import numpy as np
import pytest

import glassgrad as gg
from glassgrad._kernels import compiler
from glassgrad._kernels.kernel import take_last_name
from glassgrad.nn import functional as F

# Bytes past a cache line. The odd ones split elements, as a safetensors file may.
OFFSETS = (0, 1, 2, 8, 16, 40)


def placed(values, offset):
    memory = np.zeros(values.nbytes + 128, np.uint8)
    start = -memory.ctypes.data % 64 + offset
    array = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    array[...] = values
    return gg.from_numpy(array)


def bits(function, arrays, offset):
    operands = [placed(array, offset).requires_grad_() for array in arrays]
    result = function(*operands)
    seed = np.cos(np.arange(result.numel())).reshape(result.shape)
    seed = placed(seed.astype(result.detach().numpy().dtype), offset)
    found = (result.detach(), *gg.autograd.grad(result, operands, seed))
    return tuple(tensor.numpy().tobytes() for tensor in found)


def lstm(x, *weights):
    layer = gg.nn.LSTM(20, 32, bias=False, dtype=x.dtype)
    return gg.func.functional_call(layer, dict(zip(layer.state_dict(), weights)), (x,))[0]


CASES = {
    "few rows": (gg.mm, (2, 2048), (2048, 64)),
    "many rows": (gg.mm, (40, 300), (300, 64)),
    "small product": (gg.mm, (5, 70), (70, 9)),
    "small product of columns": (lambda a, b: a.T @ b.T, (70, 5), (9, 70)),
    "small product with gaps": (lambda a, b: a[:, :50] @ b[::2, ::2], (5, 70), (100, 18)),
    "product with itself": (lambda a: a @ a.T, (21, 70)),
    "row by matrix": (gg.matmul, (300,), (300, 70)),
    "matrix by vector": (gg.mv, (70, 300), (300,)),
    "large matrix by vector": (gg.mv, (500, 300), (300,)),
    "dot": (gg.dot, (20_001,), (20_001,)),
    "dot with gaps": (lambda a, b: a[::2] @ b[::2], (2001,), (2001,)),
    "batches": (gg.bmm, (3, 9, 301), (3, 301, 32)),
    "linear": (F.linear, (7, 300), (96, 300), (96,)),
    "convolution": (F.conv2d, (2, 8, 12, 12), (16, 8, 3, 3), (16,)),
    "small convolution": (F.conv2d, (1, 2, 6, 6), (3, 2, 3, 3), (3,)),
    "attention": (F.scaled_dot_product_attention, *[(1, 2, 70, 32)] * 3),
    "small attention": (F.scaled_dot_product_attention, *[(1, 2, 7, 32)] * 3),
    "lstm": (lstm, (9, 3, 20), (128, 20), (128, 32)),
    "pooling": (lambda x: F.avg_pool2d(x, 3), (2, 4, 40, 40)),
    "global pooling": (lambda x: F.adaptive_avg_pool2d(x, 1), (1, 1, 100, 100)),
    "sum": (gg.sum, (30_001,)),
    "large sum": (gg.sum, (40_001,)),
    "sums of columns": (lambda x: x.sum(0), (900, 13)),
    "sum with gaps": (lambda x: x[:, :70].sum(), (60, 100)),
    "short sum with gaps": (lambda x: x[:, :30].sum(), (20, 100)),
    "mean": (gg.mean, (30_001,)),
    "broadcast": (gg.add, (30_001,), (1,)),
    "spread": (gg.std, (30_001,)),
    "norm": (gg.norm, (30_001,)),
    "trace": (gg.trace, (150, 150)),
    "running sum": (lambda x: x.cumsum(0), (9001,)),
    "layer norm": (lambda x, w: F.layer_norm(x, (300,), w), (30, 300), (300,)),
    "small layer norm": (lambda x, w: F.layer_norm(x, (300,), w), (3, 300), (300,)),
    "softmax": (lambda x: x.log_softmax(1), (30, 300)),
    "small softmax": (lambda x: x.log_softmax(1), (3, 300)),
    "functions": (lambda x: x.exp() + x.sin() * x.tanh() + x.abs() ** 1.7 + x.atan(), (9001,)),
    "complex product": (lambda a, b: gg.view_as_complex(a) * gg.view_as_complex(b), *[(99, 2)] * 2),
    "fourier": (gg.fft.rfft, (3, 250)),
    "solve": (gg.linalg.solve, (40, 40), (40, 3)),
    "triangular": (lambda a, b: gg.linalg.solve_triangular(a, b, upper=True), (20, 20), (20, 1)),
    "singular values": (gg.linalg.svdvals, (40, 30)),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CASES)
def test_bits_do_not_depend_on_addresses(name, dtype):
    function, *shapes = CASES[name]
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape).astype(dtype) for shape in shapes]

    expected = bits(function, arrays, 0)

    assert [at for at in OFFSETS[1:] if bits(function, arrays, at) != expected] == []


@pytest.mark.parametrize("name", ["linear", "large matrix by vector", "convolution", "attention"])
def test_unaligned_weights_take_the_compiled_kernels(name):
    if not compiler.can_build():
        pytest.skip("needs native kernels")
    function, *shapes = CASES[name]
    kernels = []
    for offset in (0, 1):
        take_last_name()
        function(*(placed(np.ones(shape, np.float32), offset) for shape in shapes))
        kernels.append(take_last_name())

    assert kernels[0] == kernels[1] is not None
