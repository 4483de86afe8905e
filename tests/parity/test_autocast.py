"""Autocast and the loss scaler against PyTorch's."""

import numpy as np
import pytest
import torch

import glassgrad as gg

# `x`, `y`: 4 by 4. `v`: 4. `s`: positive definite. `p`: in (0, 1). `k`: classes. `i`: an image.
CALLS = """
x @ y; v @ v; x @ v; v @ x; i @ y; x.mm(y); T.bmm(x[None], y[None]); T.mv(x, x[0]); T.dot(v, v)
T.addmm(v, x, y); y.addmm(x, y, beta=2, alpha=3); T.baddbmm(v, x[None], y[None])
T.addbmm(y, x[None], y[None]); T.addmv(v, x, v); T.addr(x, v, v); T.outer(v, y[0]); T.inner(x, x)
T.einsum('ij,jk', x, y); T.einsum('ij,ij->ij', x, y); T.einsum('ij->i', x); T.einsum('i,i', v, v)
T.einsum('ij,j', x, v); T.einsum('bij,bjk->bik', x[None], y[None]); T.einsum('ij,ij->i', x, x)
T.tensordot(x, x, 1); L.multi_dot([x, x, x]); L.vecdot(x, y); L.matmul(x, y); T.kron(x, y)
L.matrix_power(x, 3); T.cov(x); F.linear(x, y); F.linear(x, y, y[0]); F.linear(x, y, y)
F.linear(input=x, weight=y, bias=v); F.bilinear(x, x, x.expand(2, 4, 4)); F.prelu(x, y[0])
F.conv1d(x[None], y[..., None], y[0]); F.conv2d(i, y[None, None], padding=1)
F.conv_transpose2d(i, y[None, None]); F.conv3d(i[None], y[None, None, None])
F.scaled_dot_product_attention(i, y[None, None], i)
F.scaled_dot_product_attention(i, i, i, attn_mask=y); F.scaled_dot_product_attention(x, y, x, y > 0)
x + y; x * 2; x.exp(); x.sum(); x.mean(); x ** 2; x.softmax(0); x.log_softmax(0); x.cumsum(0)
x.norm(); x.prod(); x.prod(0); x.prod(dtype=T.float64); x.std(); x.logsumexp(0); F.gelu(x)
F.layer_norm(x, (4,), y[0], y[1]); F.group_norm(x, 2, y[0], y[1]); F.normalize(x)
F.batch_norm(x, None, None, y[0], y[1], True); F.cosine_similarity(x, y); F.embedding(k, x)
T.cat([x, y]); T.stack([x, y]); T.cat([x, x]); x.index_copy(0, k[:1], y[:1]); T.where(y > 0, x, y)
F.cross_entropy(x, k); F.cross_entropy(x, k, y[0].detach().abs()); F.cross_entropy(x, p)
F.cross_entropy(x, k, label_smoothing=0.1); F.nll_loss(x, k); F.mse_loss(x, x * 2); F.l1_loss(x, y)
F.smooth_l1_loss(x, y); F.huber_loss(x, y); F.kl_div(x, p, reduction='sum')
F.binary_cross_entropy(p, y.detach().sigmoid()); F.binary_cross_entropy_with_logits(x, p)
F.soft_margin_loss(x, y.detach().sign()); F.poisson_nll_loss(x, p); F.multi_margin_loss(x, k)
F.hinge_embedding_loss(x, k * 0 + 1); F.margin_ranking_loss(v, v * 2, k)
F.triplet_margin_loss(x, p, s)
F.cosine_embedding_loss(x, p, k * 0 + 1); F.multilabel_margin_loss(x, k.expand(4, 4))
F.ctc_loss(x[:, None].log_softmax(2), k[None, :1] + 1, [4], [1]); F.gaussian_nll_loss(x, x, p)
T.cdist(x, y); T.trace(x); x.quantile(0.5); T.polar(p, x); T.view_as_complex(x.view(4, 2, 2))
T.fft.fft(x); T.fft.rfft2(x); T.fft.irfft(x); L.inv(s); s.inverse(); L.solve(s, y); L.cholesky(s)
L.svdvals(x); L.eigvalsh(s); L.qr(s)[1]; T.pinverse(s); L.cond(s); L.lstsq(s, y)[0]
T.cholesky_solve(y, s.tril()); L.matrix_rank(s); L.tensorinv(s, 1); L.vector_norm(x)
F.max_pool2d(i, 2); F.avg_pool2d(i, 2); F.avg_pool3d(i[None], 1); F.max_pool3d(i[None], 1)
F.adaptive_avg_pool3d(i[None], 2); F.adaptive_max_pool3d(i[None], 1); F.adaptive_avg_pool2d(i, 2)
F.pad(i, (1, 1, 1, 1), 'reflect'); F.pad(i, (1, 1, 1, 1), 'replicate'); F.pad(i, (1, 1))
F.interpolate(i, scale_factor=2); F.grid_sample(i, y.view(1, 2, 4, 2), align_corners=True)
y.clone().addmm_(y, y); T.mm(y.detach(), y.detach(), out=T.empty(4, 4))
T.matmul(y.detach(), y.detach(), out=T.empty(4, 4)); x.double() @ y.double(); k @ k
nn.GRU(4, 3)(x[None])[0]; nn.RNN(4, 3)(x[None])[0]; nn.GRUCell(4, 3)(x)
nn.LSTMCell(4, 3)(x)[0]; nn.Linear(4, 2)(x); nn.Conv2d(1, 2, 2)(i); nn.CrossEntropyLoss()(x, k)
nn.MultiheadAttention(4, 2)(x, x, x, attn_mask=y.detach())[0]; nn.PReLU()(x); nn.MSELoss()(x, p)
nn.TransformerEncoderLayer(4, 2, 8, 0.0)(x[:, None])
"""


def run(T, call, dtype, context):
    T.manual_seed(0)
    leaves = [T.randn(4, 4, requires_grad=True) for _ in range(2)]
    x, y = leaves[0].to(getattr(T, dtype)), leaves[1]
    k, s = T.tensor([0, 3, 1, 2]), (x + x.T) / 8 + T.eye(4, dtype=x.dtype) * 2
    names = {"x": x, "y": y, "v": x[0], "s": s, "p": x.detach().sigmoid(), "k": k}
    modules = {"T": T, "F": T.nn.functional, "L": T.linalg, "nn": T.nn}
    with context:
        result = eval(call, names | modules | {"i": x[None, None]})
    wide = T.view_as_real(result) if result.is_complex() else result.double()
    if wide.requires_grad:
        wide.sum().backward()
    values = [wide, *(leaf.grad for leaf in leaves if leaf.grad is not None)]
    return str(result.dtype), [value.detach().numpy() for value in values]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("call", CALLS.strip().replace("\n", "; ").split("; "))
def test_dtypes_values_and_gradients_on_the_cpu(call, dtype):
    ours, theirs = (run(T, call, dtype, T.autocast("cpu")) for T in (gg, torch))

    assert ours[0] == theirs[0]
    assert len(ours[1]) == len(theirs[1])
    for got, wanted in zip(ours[1], theirs[1]):
        # A few roundings to bfloat16's eight bits.
        np.testing.assert_allclose(got, wanted, atol=2**-5 * max(1, np.abs(wanted).max()))


def scaled_training(T):
    T.manual_seed(0)
    model = T.nn.Linear(3, 2)
    optimizer = T.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    scaler = T.GradScaler("cpu", init_scale=2.0**17, growth_interval=3)
    states = []
    for step in range(14):
        optimizer.zero_grad()
        with T.autocast("cpu", T.float16):
            loss = T.nn.functional.mse_loss(model(T.randn(5, 3)), T.randn(5, 2) * 4)
        scaler.scale(loss).backward()
        if step % 2:
            scaler.unscale_(optimizer)
            T.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        states.append(scaler.state_dict())
    return states, model.weight.detach().numpy()


@pytest.mark.filterwarnings("error")
def test_the_scaler_takes_the_same_course():
    ours, theirs = scaled_training(gg), scaled_training(torch)

    assert ours[0] == theirs[0]
    assert min(state["scale"] for state in ours[0]) < 2.0**17
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-4)
