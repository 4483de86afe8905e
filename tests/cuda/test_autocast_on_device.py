"""Autocast's rules for CUDA, and the loss scaler there."""

import pytest

import glassgrad as gg
import glassgrad.sparse
from glassgrad._graph.op import OPS
from glassgrad._transforms.autocast.rules import RULES

F = gg.nn.functional

# `x` is float32, `h` float16 and `k` has classes.
DTYPES = {
    gg.float16: """x @ x; gg.mv(x, x[0]); F.linear(x, h, x[0]); gg.einsum('ij,ij->ij', x, x)
        F.conv1d(x[None], x[..., None]); gg.addr(x, x[0], x[0]); h.mean(); h.std(); h.relu()
        h.softmax(0, dtype=gg.half); h.sum(dtype=gg.half); gg.dot(h[0], h[0]); h.clone().exp_()
        gg.nn.GRUCell(2, 2).cuda()(x); gg.nn.LSTM(2, 2).cuda()(h)[0]; h.clone().cumsum_(0)
        F.scaled_dot_product_attention(x, h, x); F.batch_norm(h, None, None, x[0], x[1], True)
        F.dropout(h); F.gelu(h); h.var(0); F.avg_pool1d(h, 2)""",
    gg.float32: """h.sum(); h.sum(0); h.softmax(0); F.softmax(h, 0); h.exp(); h ** 2; h.norm()
        gg.linalg.vector_norm(h); gg.addcmul(h, h, x); F.layer_norm(h, (2,), x[0], x[1])
        F.rms_norm(h, (2,)); h.scatter_add(0, k[None], x); F.cross_entropy(h, k); h.cumsum(0)
        h.logsumexp(0); F.softplus(h); 1 / h; gg.dot(x[0], h[0]); F.mse_loss(h, h)
        F.interpolate(h[None], scale_factor=2); x.cpu() @ x.cpu()""",
}
CASES = [(c.strip(), d) for d, calls in DTYPES.items() for c in calls.replace("\n", ";").split(";")]


@pytest.mark.parametrize(("call", "dtype"), CASES, ids=str)
def test_the_dtype_of_each_result(cupy, call, dtype):
    x = gg.ones(2, 2, device="cuda", requires_grad=True)
    names = {"gg": gg, "F": F, "x": x, "h": x.half(), "k": gg.tensor([0, 1], device="cuda")}
    with gg.autocast("cuda"):
        result = eval(call, names)
    result.sum().backward()

    assert result.dtype is dtype
    assert x.grad.dtype is gg.float32


def test_binary_cross_entropy_is_refused(cupy):
    x = gg.ones(1, device="cuda")
    with gg.cuda.amp.autocast(), pytest.raises(RuntimeError, match="unsafe to autocast"):
        F.binary_cross_entropy(x, x)


def test_the_scaler_skips_an_overflow(cupy):
    w = gg.ones(1, 1, device="cuda", requires_grad=True)
    optimizer, scaler = gg.optim.SGD([w], lr=0.25), gg.cuda.amp.GradScaler()
    for _ in range(2):
        optimizer.zero_grad()
        with gg.autocast("cuda"):
            loss = (w @ gg.ones(1, 1, device="cuda")).sum()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()

    assert (w.item(), scaler.get_scale()) == (0.75, 32768)


def test_the_rules_name_only_ops_of_the_table():
    assert {name for rules in RULES.values() for name in rules if ":" not in name} <= set(OPS)
