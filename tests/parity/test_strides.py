"""Results lie in memory as PyTorch's do, however the inputs lie.

The stride of a dimension of size 1 is not compared: no element is reached through it.
"""

import functools
import random
import warnings

import pytest
import torch
from parity import opinfo
from support.arrangements import ARRANGEMENTS

import glassgrad as gg

OPS = {opinfo.label(op): op for op in opinfo.op_db if not opinfo.exclusion(op)}
SAMPLES_PER_OP = 5

# docs/compatibility.md lists these.
DIFFERENT = {
    "PyTorch's result has gaps": """
        diagonal_scatter select_scatter slice_scatter unravel_index
        linalg.lstsq linalg.lstsq@grad_oriented""",
    "PyTorch's result is its input": "float histogramdd",
    "the order follows from the passes of PyTorch's FFT library": """
        fft.fft2 fft.fftn fft.ifft2 fft.ifftn fft.ihfft2 fft.ihfftn stft""",
    "the order follows from PyTorch's temporary": "ldexp",
    "the order depends on which of its kernels PyTorch picks": """
        nn.functional.conv1d nn.functional.conv_transpose3d""",
    "glassgrad refuses to update expanded statistics or weights": """
        nn.functional.batch_norm nn.functional.embedding""",
}
MARKS = {
    label: pytest.mark.xfail(reason=reason, strict=True)
    for reason, labels in DIFFERENT.items()
    for label in labels.split()
}


def form(tensor, inputs):
    if not hasattr(tensor, "stride") or not tensor.numel():
        return None
    steps = [step if size > 1 else None for size, step in zip(tensor.shape, tensor.stride())]
    memory = tensor.untyped_storage().data_ptr()
    is_view = any(memory == x.untyped_storage().data_ptr() for x in inputs)
    return tuple(tensor.shape), steps, is_view


def each_tensor(function, value):
    if isinstance(value, list | tuple):
        return type(value)(each_tensor(function, part) for part in value)
    return function(value) if hasattr(value, "stride") else value


def forms(library, function, args, kwargs, arrangement, how_many):
    """The results' forms, with the first `how_many` tensors arranged and the others contiguous."""
    inputs = []

    def arrange(x):
        x = x.detach().contiguous()
        inputs.append(ARRANGEMENTS[arrangement](library, x) if len(inputs) < how_many else x)
        return inputs[-1]

    args = each_tensor(arrange, args)
    kwargs = {key: each_tensor(arrange, value) for key, value in kwargs.items()}
    with warnings.catch_warnings(action="ignore"):
        return [form(y, inputs) for y in opinfo.flatten(function(*args, **kwargs))]


def differences(calls):
    """`calls` has the function and its arguments for PyTorch, and then for glassgrad."""
    for arrangement in ARRANGEMENTS:
        for how_many in (1, 99):
            try:
                expected = forms(torch, *calls[0], arrangement, how_many)
            except (RuntimeError, IndexError, ValueError):
                continue
            actual = forms(gg, *calls[1], arrangement, how_many)
            if actual != expected:
                yield f"{arrangement}, {how_many}: {actual} for {expected}"


def richest_samples(op):
    """Those with the most dimensions that a stride can tell apart."""
    torch.manual_seed(0), random.seed(0)
    dtype = next(d for d in (torch.float32, torch.int64, torch.bool) if op.supports_dtype(d, "cpu"))

    def richness(sample):
        tensors = [x for x in opinfo.flatten([sample.input, sample.args]) if hasattr(x, "stride")]
        small = all(0 < x.numel() < opinfo.MAX_ELEMENTS for x in tensors)
        return small and sum(size > 1 for size in tensors[0].shape) if tensors else 0

    pool = list(op.sample_inputs_func(op, "cpu", dtype, False))
    random.shuffle(pool)
    pool = sorted(filter(richness, pool), key=richness, reverse=True)
    return pool[: SAMPLES_PER_OP - 2] + pool[SAMPLES_PER_OP - 2 :: len(pool) // 2 + 1]


def trials(op, sample):
    return [opinfo.Trial(library, op, sample) for library in (torch, gg)]


@pytest.mark.parametrize("label", [pytest.param(op, marks=MARKS.get(op, ())) for op in sorted(OPS)])
def test_strides_of_every_public_function(label):
    found = []
    for sample in richest_samples(OPS[label]):
        try:
            calls = [(t.function, t.args, t.kwargs) for t in trials(OPS[label], sample)]
        except (opinfo.Unportable, opinfo.Failure):
            continue
        found += [f"{opinfo.describe(sample)} {text}" for text in differences(calls)]

    assert not found, f"{len(found)} differ: " + " ;; ".join(found[:: len(found) // 2 + 1])


WITH_KERNELS = """
    x+y x*y.sum(0) x*2 x.tanh() x.exp()*y x/y x.relu() F.gelu(x) x.clamp(0,1) x.where(y>0,y) x>y
    x.masked_fill(y>0,1) x.addcmul(x,y) x.lerp(y,0.5) x.abs() x**2 x.double() x.clone() x.half()+y
    x.sum(1) x.sum((0,2)) x.mean(2,True) x.amax(1) x.var(1) x.norm(dim=3) x.logsumexp(2)
    x.softmax(1) x.log_softmax(3) T.cat([x,y],1) T.stack([x,y]) x.flatten(1) x[:,[0,1]]
    x@y.mT F.linear(x,y[0,0]) F.layer_norm(x,x.shape[2:]) F.rms_norm(x,x.shape[3:])
    F.group_norm(x,2) F.batch_norm(x,None,None,training=True) F.instance_norm(x)
    F.conv2d(x,y[:,:,:3,:3].clone()) F.conv_transpose2d(x,y[:,:,:3,:3].transpose(0,1).contiguous())
    F.max_pool2d(x,2,return_indices=True) F.avg_pool2d(x,2) F.adaptive_avg_pool2d(x,3)
    F.interpolate(x,scale_factor=2) F.pad(x,(1,1)) F.dropout(x) F.mse_loss(x,y,reduction='none')
    F.scaled_dot_product_attention(x,y,y) T.zeros_like(x) T.rand_like(x) T.empty_like(x)
""".split()


@pytest.mark.parametrize(
    "shape", [(2, 4, 5, 6), (4, 8, 12, 16), (4, 8, 24, 28), (4, 8, 36, 40)], ids=str
)
@pytest.mark.parametrize("text", WITH_KERNELS)
def test_strides_from_kernels_at_small_and_large_sizes(text, shape):
    def call(library):
        function = eval(f"lambda x, y: {text}", {"T": library, "F": library.nn.functional})
        return function, [library.randn(shape), library.randn(shape)], {}

    found = list(differences([call(torch), call(gg)]))

    assert not found, f"{len(found)} differ: " + " ;; ".join(found[:: len(found) // 2 + 1])


def to_meta(x):
    return gg.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")


@pytest.mark.parametrize("label", sorted(OPS))
def test_what_runs_on_pytorchs_meta_device_runs_on_ours(label):
    def call(trial, move):
        kwargs = {key: each_tensor(move, value) for key, value in trial.kwargs.items()}
        with warnings.catch_warnings(action="ignore"):
            results = opinfo.flatten(trial.function(*each_tensor(move, trial.args), **kwargs))
        return [(tuple(y.shape), str(y.dtype)) for y in results if hasattr(y, "stride")]

    for sample in richest_samples(OPS[label])[:3]:
        try:
            theirs, ours = trials(OPS[label], sample)
            expected = call(ours, lambda x: x)
            call(theirs, functools.partial(torch.Tensor.to, device="meta"))
        except Exception:
            continue
        assert call(ours, to_meta) == expected, opinfo.describe(sample)
