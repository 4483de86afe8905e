"""Each op's declared forms against its real results, and the meta device that they make."""

import copy
import io
import pickle
import tracemalloc

import numpy as np
import pytest
from support.arrangements import ARRANGEMENTS
from support.table import ALL_OPS, DIFFERENTIABLE_OPS, as_tensors, cases, outputs_of

import glassgrad as gg
from glassgrad import nn
from glassgrad.nn import functional

BY_VALUES = {"argwhere", "equal_runs", "bin_counts", "repeated_places", "select_masked"}
# These are the ways between devices, or belong to the CPU.
NOT_ON_META = {"transfer", "stream_state", "restore_stream"}
# Their samples hold strides and offsets, which fit one layout only.
OF_ONE_LAYOUT = {"view", "final_view", "window", "view_as_complex", "reinterpret"}


def form(tensor):
    steps = [step for size, step in zip(tensor.shape, tensor.stride()) if size > 1]
    return tensor.shape, steps if tensor.numel() else None, tensor.dtype, tensor.requires_grad


def each_tensor(function, args):
    def convert(value):
        if isinstance(value, list):
            return [convert(part) for part in value]
        if isinstance(value, gg.Tensor):
            return function(value.detach()).requires_grad_(value.requires_grad)
        return value

    return [convert(value) for value in args]


def on_meta(args):
    def twin(x):
        return gg.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")

    args = each_tensor(twin, args)
    return [gg.device("meta") if isinstance(value, gg.device) else value for value in args]


def has_a_mask_index(op, args):
    return op.name == "indexed" and any(i is not None and i.dtype is gg.bool for i in args[1])


def runnable(op, dtype):
    """The op's cases. Those of an op that takes no floats hold small whole numbers."""
    for case in cases(op, np.float32 if dtype is gg.float16 else dtype._numpy):
        args, _ = as_tensors(op, case)
        if op.elementwise and "f" not in op.accepts:
            args = each_tensor(lambda x: (x.abs() * 3 + 1).long(), args)
        elif dtype is gg.float16:
            args = each_tensor(lambda x: x.half() if x.dtype is gg.float32 else x, args)
        yield args


@pytest.mark.parametrize("dtype", [gg.float16, gg.float32, gg.float64], ids=str)
@pytest.mark.parametrize(
    "op", [op for op in ALL_OPS if op.name not in NOT_ON_META], ids=lambda op: op.name
)
def test_the_rule_gives_the_form_of_the_real_result(op, dtype):
    if dtype is gg.float16 and (
        op.name.startswith("fft") or op.name in ("linalg_eig", "from_parts", "view_as_complex")
    ):
        pytest.skip("its public functions refuse half precision")
    fixed = op.writes or op.name in OF_ONE_LAYOUT
    for given in runnable(op, dtype):
        for name in ["contiguous"] if fixed else sorted(ARRANGEMENTS.keys() - {"expanded"}):
            args = each_tensor(lambda x, name=name: ARRANGEMENTS[name](gg, x), given)
            if op.name in BY_VALUES or has_a_mask_index(op, args):
                with pytest.raises(NotImplementedError, match="depends on the values"):
                    op.function(*on_meta(args))
                continue
            declared = outputs_of(op, on_meta(args))

            assert all(result.is_meta for result in declared)
            assert list(map(form, declared)) == list(map(form, outputs_of(op, args))), name


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    "op",
    [op for op in DIFFERENTIABLE_OPS if op.name not in BY_VALUES | NOT_ON_META],
    ids=lambda op: op.name,
)
def test_backward_runs_on_the_meta_device(op, create_graph):
    for args in runnable(op, gg.float32):
        if has_a_mask_index(op, args):
            continue
        args = on_meta(args)
        tensors = [t for arg in args for t in (arg if type(arg) is list else [arg])]
        leaves = [t for t in tensors if isinstance(t, gg.Tensor) and t.requires_grad]
        outputs = [y for y in outputs_of(op, args) if y.requires_grad]
        seeds = [gg.ones_like(y) for y in outputs]

        grads = gg.autograd.grad(outputs, leaves, seeds, None, create_graph, materialize_grads=True)

        assert [(g.shape, g.dtype, g.is_meta) for g in grads] == [
            (x.shape, x.dtype, True) for x in leaves
        ]


def test_a_model_of_a_terabyte_trains_in_no_memory_and_draws_nothing():
    state = gg.get_rng_state()
    tracemalloc.start()
    with gg.device("meta"):
        layer = nn.TransformerEncoderLayer(1 << 16, 64, 1 << 18, batch_first=True)
        model = nn.Sequential(nn.Embedding(50_000, 1 << 16), nn.TransformerEncoder(layer, 6))
        text = gg.randint(50_000, (64, 1 << 16))
    optimizer = gg.optim.AdamW(model.parameters())
    functional.cross_entropy(model(text).flatten(0, 1), text.flatten()).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert sum(p.nbytes for p in model.parameters()) > 1e12 and peak < 2e7
    assert all(p.grad.is_meta and p.grad.shape == p.shape for p in model.parameters())
    assert gg.equal(state, gg.get_rng_state())
    assert gg.empty(1).is_cpu


@pytest.mark.parametrize(
    "read",
    [
        gg.Tensor.item,
        gg.Tensor.tolist,
        gg.Tensor.cpu,
        bool,
        float,
        gg.Tensor.nonzero,
        lambda x: gg.ones(1).copy_(x),
        lambda x: gg.tensor([x]),
        gg.Tensor.numpy,
        np.asarray,
        np.from_dlpack,
    ],
)
def test_reading_a_value_raises(read):
    with pytest.raises((RuntimeError, TypeError), match="meta"):
        read(gg.ones(1, device="meta"))


def test_shapes_and_devices_are_still_checked():
    x = gg.ones(2, 3, device="meta")
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        x @ x
    with pytest.raises(RuntimeError, match="must match the size"):
        x + x.T
    with pytest.raises(RuntimeError, match="same device"):
        x + gg.ones(3)
    with pytest.raises(RuntimeError, match="shape mismatch"):
        x[[0, 1]] = x.T
    assert (x * gg.tensor(2.0)).is_meta


def test_a_meta_tensor_prints_copies_and_saves():
    x = gg.ones(2, 3, dtype=gg.int64, device="meta").T
    file = io.BytesIO()
    gg.save(x, file)
    twins = copy.deepcopy(x), pickle.loads(pickle.dumps(x)), gg.load(io.BytesIO(file.getvalue()))

    assert repr(x) == "tensor(..., device='meta', size=(3, 2), dtype=torch.int64)"
    assert [(*form(twin), twin.is_meta) for twin in twins] == [(*form(x), True)] * 3


def test_a_module_gets_memory_or_values_later():
    def build():
        return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))

    trained, x = build(), gg.randn(5, 3)
    with gg.device("meta"):
        emptied, assigned = build(), build()

    with pytest.warns(UserWarning, match="assign=True"):
        emptied.load_state_dict(trained.state_dict())
    with pytest.raises(NotImplementedError, match="to_empty"):
        emptied.to("cpu")
    emptied.to_empty(device="cpu").load_state_dict(trained.state_dict())
    assigned.load_state_dict(trained.state_dict(), assign=True)

    for model in (emptied, assigned):
        model(x).square().sum().backward()
        assert gg.equal(model(x), trained(x)) and model[0].weight.grad.is_cpu


def test_the_default_device_nests_and_is_restored():
    gg.set_default_device("meta")
    try:
        with gg.device("cpu"):
            inner = gg.zeros(1)
        assert inner.is_cpu and gg.get_default_device().type == "meta"
        assert gg.arange(10**12).is_meta and gg.zeros_like(inner).is_cpu
        assert inner[[0]].is_cpu and gg.from_numpy(np.ones(1)).is_cpu
    finally:
        gg.set_default_device(None)
    assert gg.zeros(1).is_cpu
