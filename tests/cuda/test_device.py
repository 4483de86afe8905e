import copy
import io
import pickle
import warnings

import numpy as np
import pytest

import glassgrad as gg
from glassgrad import nn
from glassgrad.nn import functional as F

pytestmark = pytest.mark.usefixtures("cupy")


def test_queries_describe_the_gpu():
    before = gg.cuda.memory_allocated()
    tensor = gg.ones(1000, device="cuda")
    gg.cuda.synchronize()

    assert gg.cuda.is_available() and gg.cuda.device_count() > gg.cuda.current_device() >= 0
    assert gg.cuda.get_device_name() and gg.cuda.get_device_capability() >= (3, 0)
    assert gg.cuda.max_memory_allocated() >= gg.cuda.memory_allocated() >= before + tensor.nbytes
    with pytest.raises(RuntimeError, match="invalid device ordinal 99"):
        gg.cuda.set_device(99)


def test_transfers_are_differentiable_and_keep_the_layout():
    x = gg.arange(24.0).reshape(2, 3, 4).permute(2, 0, 1).requires_grad_()
    there = x.cuda()
    (slope,) = gg.autograd.grad((there**3).cpu().sum(), x, create_graph=True)
    slope.sum().backward()

    assert (
        there.device == gg.device("cuda:0") and there.stride() == there.cpu().stride() == x.stride()
    )
    assert there.cuda() is there and x.grad.is_cpu and x.grad.tolist() == (6 * x).tolist()


def test_a_scalar_on_the_cpu_gets_its_gradient_there():
    scale = gg.tensor(2.0, requires_grad=True)
    (gg.ones(3, device="cuda") * scale.square()).sum().backward()

    assert scale.grad.is_cpu and scale.grad.item() == 12


@pytest.mark.parametrize("function", [gg.add, gg.matmul, lambda a, b: gg.cat([a, b]), F.linear])
def test_mixed_devices_get_pytorchs_error(function):
    with pytest.raises(RuntimeError, match="Expected all tensors to be on the same device"):
        function(gg.ones(2, 2, device="cuda"), gg.ones(2, 2))


def test_numpy_needs_an_explicit_copy():
    with pytest.raises(TypeError, match="can't convert cuda:0 device type tensor to numpy"):
        np.asarray(gg.ones(2, device="cuda"))


def test_printing_names_the_device():
    assert repr(gg.ones(2, device="cuda")) == "tensor([1., 1.], device='cuda:0')"


@pytest.mark.parametrize(
    "function",
    [
        lambda x, index: x[index],
        lambda x, index: x.index_put((index,), x[:1]),
        lambda x, index: x.gather(0, index[:, None]),
        lambda x, index: F.embedding(index, x),
        lambda x, index: F.cross_entropy(x[:1], index),
    ],
)
def test_an_index_out_of_range_raises_at_the_next_wait(function):
    x = gg.ones(3, 3, device="cuda")
    result = function(x, gg.tensor([3], device="cuda"))

    with pytest.raises(IndexError, match="index out of range"):
        result.sum().item()
    assert x.sum().item() == 9


@pytest.mark.parametrize("key", [np.s_[[0, 0]], np.s_[:, [1, 1]], np.s_[[1, 1], :, [0, 0]]])
def test_the_last_of_a_repeated_index_stays(key):
    on_cpu, on_gpu = gg.zeros(2, 3, 4), gg.zeros(2, 3, 4, device="cuda")
    values = gg.arange(float(on_cpu[key].numel())).reshape(on_cpu[key].shape)
    on_cpu[key], on_gpu[key] = values, values.cuda()

    assert on_gpu.tolist() == on_cpu.tolist()


@pytest.mark.parametrize("dtype", [gg.complex64, gg.bfloat16, gg.int8])
def test_repeats_accumulate_in_dtypes_that_have_no_atomic_add(dtype):
    totals, index = gg.zeros(2, dtype=dtype, device="cuda"), gg.tensor([1, 1], device="cuda")
    totals.index_put_((index,), gg.ones_like(totals), accumulate=True)

    assert totals.tolist() == [0, 2]


def test_a_gradient_that_a_strided_view_can_see_is_not_adopted():
    x, views = gg.ones(4, device="cuda", requires_grad=True), []
    x.register_hook(lambda grad: views.append(grad.as_strided((2,), (2,))._array))
    (x * 2).sum().backward()
    x.grad.zero_()

    assert views[0].tolist() == [2, 2]


def test_anomaly_mode_finds_a_nan():
    x = gg.zeros(2, device="cuda", requires_grad=True)

    with pytest.raises(RuntimeError, match="SqrtBackward0.* nan"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with gg.autograd.detect_anomaly():
            (x.sqrt() * 0).sum().backward()


def test_dlpack_shares_device_memory(cupy):
    array = cupy.zeros(3)
    tensor = gg.from_dlpack(array)
    tensor += 1
    cupy.from_dlpack(tensor)[0] = 5

    assert tensor.is_cuda and array.tolist() == tensor.tolist() == [5, 1, 1]


def test_copies_and_checkpoints_stay_on_the_device():
    tensor, file = gg.arange(6.0, device="cuda")[1::2], io.BytesIO()
    gg.save(tensor, file)
    saved = file.getvalue()

    for twin in (
        copy.deepcopy(tensor),
        pickle.loads(pickle.dumps(tensor)),
        gg.load(io.BytesIO(saved)),
    ):
        assert twin.is_cuda and twin.tolist() == [1, 3, 5]
    assert gg.load(io.BytesIO(saved), map_location="cpu").is_cpu


class LastState(nn.Module):
    def forward(self, result):
        return result[0][:, -1]


def convolutional():
    features = nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2)
    head = nn.AvgPool2d(2), nn.Flatten(), nn.Dropout(0.2), nn.Linear(8, 3)
    return nn.Sequential(*features, *head), gg.randn(4, 1, 8, 8, dtype=gg.float64)


def transformer():
    block = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
    layers = nn.Embedding(10, 8), block, nn.Flatten(), nn.Linear(40, 3)
    return nn.Sequential(*layers), gg.randint(10, (4, 5))


def recurrent():
    layers = nn.LSTM(2, 4, batch_first=True), LastState(), nn.Linear(4, 3)
    return nn.Sequential(*layers), gg.randn(4, 5, 2, dtype=gg.float64)


def training(build, device, optimizer=gg.optim.AdamW, dropout=True, **options):
    gg.manual_seed(0)
    model, inputs = build()
    model.double().to(device)
    for module in model.modules() if not dropout else ():
        if isinstance(module, (nn.Dropout, nn.MultiheadAttention)):
            module.eval()
    inputs, labels = inputs.to(device), gg.tensor([0, 1, 2, 0], device=device)
    optimizer = optimizer(model.parameters(), lr=0.01, **options)

    def step():
        optimizer.zero_grad()
        loss = F.cross_entropy(model(inputs), labels)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return loss

    return step


@pytest.mark.parametrize("build", [convolutional, transformer, recurrent])
def test_training_follows_the_cpu(build):
    def losses(device):
        step = training(build, device, dropout=False)  # Each device has its own random stream.
        return [step().item() for _ in range(3)]

    assert losses("cuda") == pytest.approx(losses("cpu"), rel=1e-7)


@pytest.mark.parametrize(
    ("build", "optimizer", "options"),
    [
        (convolutional, gg.optim.SGD, {"momentum": 0.9}),
        (transformer, gg.optim.AdamW, {"fused": True}),
        (recurrent, gg.optim.Adam, {}),
        (recurrent, gg.optim.RMSprop, {}),
    ],
)
def test_a_training_step_never_waits_for_the_device(traffic, build, optimizer, options):
    step = training(build, "cuda", optimizer, **options)
    step()
    traffic.clear()
    step()

    assert (traffic["downloads"], traffic["waits"]) == (0, 0)
    # The others send dropout's masks, if kernels are off, and pooling's tables of indices.
    assert traffic["uploads"] == 0 or build is not recurrent


def test_the_prefix_recurrence_never_leaves_the_device(traffic):
    weight = gg.full((20,), 0.1, device="cuda", requires_grad=True)
    states = gg.zeros(20, device="cuda")
    for t in range(20):
        states[t] = gg.tanh(states[:t] @ weight[:t] + 1)
    states.sum().backward()

    assert set(+traffic) == {"launches"}
    assert weight.grad[0].item() > 0
