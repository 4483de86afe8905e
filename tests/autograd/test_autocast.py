"""Mixed precision: what autocast casts and when, and the loss scaler."""

import math
import threading

import pytest
from support.library import strict, torch

nn, F, checkpoint = torch.nn, torch.nn.functional, torch.utils.checkpoint.checkpoint
BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")


def ones(*shape):
    return torch.ones(shape, requires_grad=True)


def product_dtype():
    return (torch.ones(1, 1) @ torch.ones(1, 1)).dtype


def test_a_float32_layer_takes_a_bfloat16_batch():
    layer = nn.Linear(2, 1)
    with torch.autocast("cpu", dtype=BF16):
        y = layer(torch.tensor([[1.0, 2.0]], dtype=BF16))
    y.sum().backward()

    assert (y.dtype, layer.weight.grad.dtype) == (BF16, F32)
    assert layer.weight.grad.tolist() == [[1, 2]]


@pytest.mark.beyond
def test_what_was_lowered_converts_to_numpy_and_numbers():
    with torch.autocast("cpu"):
        y = torch.ones(1, 2) @ torch.ones(2, 1)

    assert y.item() == 2
    assert (y * 2).numpy().tolist() == [[4]]
    with strict(), pytest.raises(TypeError, match="unsupported ScalarType BFloat16"):
        y.numpy()


def test_blocks_nest_and_end_on_an_error_and_stay_in_their_thread():
    elsewhere = []
    with pytest.raises(KeyError), torch.autocast("cpu", F16):
        with torch.autocast("cpu", enabled=False):
            assert product_dtype() is F32
            assert not torch.is_autocast_enabled("cpu")
            assert torch.autocast("cpu", BF16)(product_dtype)() is BF16
        thread = threading.Thread(target=lambda: elsewhere.append(product_dtype()))
        thread.start()
        thread.join()
        assert product_dtype() is torch.get_autocast_dtype("cpu") is F16
        raise KeyError

    assert elsewhere == [F32]
    assert product_dtype() is F32
    assert torch.get_autocast_dtype("cpu") is BF16


@pytest.mark.beyond
@pytest.mark.parametrize("layer", ["LSTM", "GRU", "RNN"])
def test_a_recurrent_layer_takes_what_a_linear_layer_lowered(layer):
    torch.manual_seed(0)
    first, second, x = nn.Linear(2, 3), getattr(nn, layer)(3, 2, 2), torch.randn(4, 1, 2)
    grads = []
    for enabled in (False, True):
        with torch.autocast("cpu", enabled=enabled):
            y = second(first(x))[0]
        grads.append(torch.autograd.grad(y.sum(), first.weight)[0])

    assert not torch.equal(*grads)
    torch.testing.assert_close(*grads, atol=2**-6, rtol=2**-5)


def test_it_can_be_switched_by_hand():
    torch.set_autocast_enabled("cpu", True)
    try:
        assert product_dtype() is BF16
    finally:
        torch.set_autocast_enabled("cpu", False)
    assert product_dtype() is F32


def test_results_that_go_into_given_memory_keep_their_precision():
    x, one = torch.full((1, 1), 1.001), torch.ones(1, 1)
    with torch.autocast("cpu"):
        results = [f(x, one, out=torch.empty(1, 1)) for f in (torch.mm, torch.matmul)]
        results.append(torch.zeros(1, 1).addmm_(x, one))
        results.append(torch.addmm(one * 0, x, one, out=torch.empty(1, 1)))

    assert all(torch.equal(result, x) for result in results)


def test_the_uses_of_a_weight_share_one_cast():
    w, x = ones(2, 2), ones(2, 2)
    with torch.autocast("cpu"):
        first, second = x @ w, x @ w

    assert first.grad_fn._saved_mat2.data_ptr() == second.grad_fn._saved_mat2.data_ptr()


UPDATES = [
    "torch.no_grad()(w.add_)(1)",
    "w.data.add_(1)",
    "w.detach().add_(1)",
    "w.data = w.data + 1",
    "w.detach().numpy()[:] += 1",
    "w.grad = -torch.ones(1, 1); torch.optim.SGD([w], lr=1).step()",
    "w.grad = -torch.ones(1, 1); torch.optim.SGD([w], lr=1, fused=True).step()",
]


@pytest.mark.beyond
@pytest.mark.parametrize("update", UPDATES)
def test_a_weight_updated_in_the_block_is_cast_again(update):
    w, seen = ones(1, 1), []
    code = compile(update, "<update>", "exec")
    with torch.autocast("cpu"):
        for _ in range(4):
            seen.append(F.linear(torch.ones(1), w).item())
            exec(code, {"torch": torch, "w": w})

    assert seen == [1, 2, 3, 4]


@pytest.mark.beyond
def test_a_weight_first_read_under_no_grad_still_gets_its_gradient():
    w = ones(1, 1)
    with torch.autocast("cpu"):
        with torch.no_grad():
            w @ w
        (w @ w).backward()

    assert w.grad.item() == 2


@pytest.mark.beyond
def test_backward_inside_the_block_keeps_the_precision_of_the_forward():
    w, x = ones(1, 1), torch.full((1, 1), 1.001)
    y = x @ w
    with torch.autocast("cpu"):
        y.backward()

    assert torch.equal(w.grad, x)


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("in_forward", [False, True])
def test_a_checkpoint_repeats_under_the_autocast_of_its_forward(reentrant, in_forward):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 4), nn.GELU(), nn.Linear(4, 4))
    x, seen = torch.randn(3, 4, requires_grad=True), []
    model[1].register_forward_hook(lambda module, args, y: seen.append(y.dtype))
    with torch.autocast("cpu", enabled=in_forward):
        plain = model(x).sum()
        repeated = checkpoint(model, x, use_reentrant=reentrant).sum()
    (wanted,) = torch.autograd.grad(plain, x)
    with torch.autocast("cpu", enabled=not in_forward):
        repeated.backward()

    assert seen == [BF16 if in_forward else F32] * 3
    torch.testing.assert_close(x.grad, wanted, atol=2**-7, rtol=0)


@pytest.mark.parametrize(("cast_inputs", "wanted"), [(None, BF16), (F32, F32)])
def test_custom_bwd_runs_as_custom_fwd_did(cast_inputs, wanted):
    seen = []

    class Double(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cpu", cast_inputs=cast_inputs)
        def forward(ctx, x):
            seen.extend([x.dtype, product_dtype()])
            return x * 2

        @staticmethod
        @torch.amp.custom_bwd(device_type="cpu")
        def backward(ctx, grad):
            seen.append(product_dtype())
            return grad * 2

    w = ones(1)
    with torch.autocast("cpu"):
        y = Double.apply(w.bfloat16())
    y.backward()

    assert seen == [wanted] * 3
    assert w.grad.item() == 2


def test_it_composes_with_transforms():
    w = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    with torch.autocast("cpu"):
        y, tangent = torch.func.jvp(lambda x: x @ w, (w,), (torch.eye(2),))
        grads = torch.vmap(torch.func.grad(lambda x: (x @ w).float().sum()))(w)

    assert (y.dtype, tangent.dtype, grads.dtype) == (BF16, BF16, F32)
    assert tangent.tolist() == w.tolist()
    assert grads.tolist() == [[3, 7]] * 2


def scaled_step(scaler, optimizer, loss, clip=False):
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    if clip:
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 10)
    scaler.step(optimizer)
    scaler.update()


@pytest.mark.parametrize("clip", [False, True])
def test_the_scaler_skips_a_batch_that_overflowed_in_silence(clip):
    w = ones(1)
    optimizer, scaler = torch.optim.SGD([w], lr=0.25), torch.GradScaler("cpu")
    for x in (math.inf, 1.0):
        scaled_step(scaler, optimizer, (w * x).sum(), clip)

    assert (w.item(), scaler.get_scale()) == (0.75, 32768)


@pytest.mark.parametrize("reentrant", [None, False, True])
def test_float16_training_finds_its_scale_in_silence(reentrant):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    scaler = torch.GradScaler("cpu", init_scale=2.0**24)
    x, classes = torch.randn(6, 4, requires_grad=True), torch.arange(6) % 3
    for _ in range(30):
        with torch.autocast("cpu", F16):
            y = model(x) if reentrant is None else checkpoint(model, x, use_reentrant=reentrant)
            loss = F.cross_entropy(y, classes)
        scaled_step(scaler, optimizer, loss, clip=True)

    assert scaler.get_scale() < 2.0**24
    assert loss.item() < 0.2


@pytest.mark.beyond
def test_a_nan_that_no_overflow_explains_still_warns():
    w = ones(1)
    optimizer = torch.optim.SGD([w], lr=1)
    with pytest.warns(torch.NanGradientWarning, match="SqrtBackward0"):
        scaled_step(torch.GradScaler("cpu"), optimizer, (-w).sqrt().sum())
    scaler = torch.GradScaler("cpu", init_scale=1)
    with pytest.warns(torch.NanGradientWarning, match="SqrtBackward0"):
        for _ in range(20):
            scaled_step(scaler, optimizer, ((w - 1).sqrt() * 0).sum())

    assert w.item() == 1


def test_the_scaler_unscales_sparse_gradients():
    table = nn.Embedding.from_pretrained(torch.ones(3, 1), freeze=False, sparse=True)
    optimizer, scaler = torch.optim.SGD(table.parameters(), lr=0.25), torch.GradScaler("cpu")
    for factor in (math.inf, 1):
        scaled_step(scaler, optimizer, table(torch.tensor([2, 2])).sum() * factor)

    assert table.weight.tolist() == [[1], [1], [0.5]]


def test_the_scaler_grows_and_resumes():
    w = ones(1)
    optimizer, scaler = torch.optim.SGD([w], lr=0), torch.GradScaler("cpu", 4, growth_interval=2)
    scaled_step(scaler, optimizer, w.sum())
    resumed = torch.GradScaler("cpu")
    resumed.load_state_dict(scaler.state_dict())
    scaled_step(resumed, optimizer, w.sum())

    assert (scaler.get_scale(), resumed.get_scale()) == (4, 8)


@pytest.mark.beyond
def test_the_state_of_a_disabled_scaler_loads():
    scaler = torch.GradScaler("cpu", 4)
    scaler.load_state_dict(torch.GradScaler(enabled=False).state_dict())

    assert scaler.get_scale() == 4


def test_the_scaler_refuses_calls_out_of_turn_in_strict_mode():
    w = ones(1)
    optimizer, scaler = torch.optim.SGD([w], lr=1), torch.GradScaler("cpu")
    scaler.scale(w.sum()).backward()
    with strict(), pytest.raises(AssertionError, match="No inf checks were recorded"):
        scaler.update()
    with strict(), pytest.raises(RuntimeError, match="Closure use is not currently supported"):
        scaler.step(optimizer, closure=w.sum)
    scaler.unscale_(optimizer)
    with strict(), pytest.raises(RuntimeError, match=r"unscale_\(\) has already been called"):
        scaler.unscale_(optimizer)
    scaler.step(optimizer)
    with strict(), pytest.raises(RuntimeError, match=r"step\(\) has already been called"):
        scaler.step(optimizer)

    assert w.item() == 0
