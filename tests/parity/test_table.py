"""Each op of the table against PyTorch: values, dtypes and node names."""

import numpy as np
import pytest
import torch
from support.table import ALL_OPS, DIFFERENTIABLE_OPS, as_tensors, cases, outputs_of, values

import glassgrad as gg

# The others have a public wrapper with another signature, which `opinfo.py` goes through.
EXPORTED = [
    op for op in ALL_OPS if getattr(gg, op.name, None) is op.function and (op.node or op.samples)
]


def for_pytorch(value):
    if isinstance(value, list):
        return [for_pytorch(part) for part in value]
    if isinstance(value, gg.Tensor):
        return torch.tensor(values(value), requires_grad=value.requires_grad)
    return value


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("op", EXPORTED, ids=lambda op: op.name)
def test_values_dtypes_and_node_names(op, dtype):
    for case in cases(op, dtype):
        args, _ = as_tensors(op, case)
        tensors = [for_pytorch(arg) for i, arg in enumerate(args) if i in op.operands + op.passed]
        options = {
            n: a
            for i, (n, a) in enumerate(zip(op.parameters, args))
            if i not in op.operands + op.passed
        }
        defaults = dict(zip(op.parameters[::-1], (op.body.__defaults__ or ())[::-1]))
        options = {name: value for name, value in options.items() if value != defaults.get(name)}
        expected = getattr(torch, op.name)(*tensors, **options)
        for got, want in zip(
            outputs_of(op, args),
            expected if isinstance(expected, tuple) else [expected],
            strict=True,
        ):
            assert str(got.dtype) == str(want.dtype)
            np.testing.assert_allclose(values(got), want.numpy(force=True), 1e-4, 1e-5)
            assert type(want.grad_fn).__name__ in (type(got.grad_fn).__name__, "NotImplemented")


def test_everyday_ops_make_pytorchs_nodes():
    expressions = """
        x+1 x-m 2-x x*m x/m 2/x -x x**2 x**x 2**x x@x m@x m@m.t() m[0] m[:,1:] m[[0]] m[None] m[...]
        m.sum() m.sum(0) m.mean() m.mean(1) m.view(6) m.t().reshape(6) m.T m.transpose(0,1)
        m.clone() m.double() x.expand(2,3) m.unbind()[0] m.chunk(2)[0] m.split([1,1])[0] m.max()
        m.max(0)[0] m.relu() m.softmax(0) m.log_softmax(0) m.norm() m.var() m.abs() m.clamp(0,1)
        m.cumsum(0) m.prod() m.where(m>0,x) m.diagonal() F.linear(m,m,x[:2]) F.gelu(m)
        F.mse_loss(m,m*2) F.layer_norm(m,(3,)) F.cross_entropy(m,i) F.embedding(i,m)
        F.conv2d(m[None,None],m[None,None]) F.max_pool2d(m[None],2) m.gather(1,i[None])
        m.masked_fill(m>0,1)
    """

    def node_names(library):
        scope = {"F": library.nn.functional, "i": library.tensor([0, 1])}
        scope |= {
            name: library.ones(shape, requires_grad=True)
            for name, shape in (("x", 3), ("m", (2, 3)))
        }
        return {text: type(eval(text, scope).grad_fn).__name__ for text in expressions.split()}

    assert node_names(gg) == node_names(torch)
    assert len(DIFFERENTIABLE_OPS) > len(EXPORTED) > 30
