"""Subclasses, other objects and modes that take over functions.

Importing this reroutes every function for good, so `test_routes.py` runs it in its own process.
"""

import copy
import pickle
import threading
import warnings

import pytest
from support.library import torch

nn, F, overrides, Tensor = torch.nn, torch.nn.functional, torch.overrides, torch.Tensor


class Plain(Tensor):
    pass


class Child(Plain):
    pass


class Unrelated(Tensor):
    pass


class Halves(Tensor):
    """A weight that is stored in steps of a half."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        if func is F.linear:
            return func(args[0], 0.5 * args[1].as_subclass(Tensor))
        return super().__torch_function__(func, types, args, kwargs)


class Echo:
    """No tensor."""

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return func


class Log(overrides.TorchFunctionMode):
    def __init__(self, seen=None, label=None):
        self.seen, self.label = [] if seen is None else seen, label

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.seen.append(self.label or func)
        return func(*args, **(kwargs or {}))


def ones(cls, *shape):
    return torch.ones(shape or (2, 2)).as_subclass(cls)


@pytest.mark.parametrize(
    "expression",
    """
    x+1 1-x x@x -x x==x x[0] x.T x.data x.sum() x.max(0).values x.split(1)[1] list(x)[0] x.double()
    torch.cat([torch.ones(2,2),x]) torch.add(torch.ones(2),other=x) F.relu(x) torch.linalg.norm(x)
    torch.fft.fft(x) torch.special.expit(x) torch.zeros_like(x) torch.ones(2)*x copy.copy(x)
    pickle.loads(pickle.dumps(x)) torch.ones(3)[x.long()] torch.einsum("ij->i",x)
    """.split(),
)
def test_results_keep_the_subclass(expression):
    scope = {"torch": torch, "F": F, "copy": copy, "pickle": pickle}
    result = eval(expression, scope | {"x": ones(Plain)})
    assert type(result) is Plain
    assert result.tolist() == eval(expression, scope | {"x": torch.ones(2, 2)}).tolist()


LAYERS = """
    Linear(4,4) Conv1d(4,4,1) Conv2d(4,4,1) ConvTranspose2d(4,4,1) BatchNorm1d(4) LayerNorm(4)
    GroupNorm(2,4) RMSNorm(4) ReLU() GELU() Tanh() Sigmoid() SiLU() Softmax(1) Dropout() Flatten()
    MaxPool2d(2) AvgPool2d(2) AdaptiveAvgPool2d(1) LSTM(4,4) GRU(4,4) RNN(4,4) ZeroPad2d(1)
    TransformerEncoderLayer(4,2,4) Upsample(8) InstanceNorm1d(4) PReLU() LogSoftmax(1)
""".split()


@pytest.mark.parametrize("layer", LAYERS)
def test_layers_keep_the_subclass(layer):
    result = eval(layer, dict(vars(nn)))(torch.randn(4, 4, 4).as_subclass(Plain))
    assert type(result[0]) is Plain


def test_override_decides_the_gradient():
    x = torch.ones(1, requires_grad=True)
    F.linear(x, torch.tensor([[4.0]]).as_subclass(Halves)).sum().backward()
    assert x.grad.tolist() == [2.0]


@pytest.mark.beyond  # PyTorch cannot deep-copy these
def test_parameter_of_a_subclass_keeps_its_class_and_trains():
    layer = nn.Linear(1, 1, bias=False)
    layer.weight = weight = nn.Parameter(torch.tensor([[4.0]]).as_subclass(Halves))
    assert type(weight) is Halves and isinstance(weight, nn.Parameter) and weight.is_leaf
    assert not isinstance(weight * 2, nn.Parameter)
    layer(torch.ones(1)).sum().backward()
    torch.optim.SGD(layer.parameters(), lr=1.0).step()
    assert weight.tolist() == [[3.5]]
    twin = copy.deepcopy(layer).double()
    assert type(twin.weight) is Halves and isinstance(twin.weight, nn.Parameter)
    assert twin(torch.ones(1).double()).item() == 1.75


def test_subclass_of_parameter_computes_as_a_plain_tensor():
    class Mine(nn.Parameter):
        pass

    assert type(Mine(torch.ones(1)) * 2) is Tensor


def test_subclasses_are_asked_before_their_bases_and_otherwise_from_the_left():
    asked = []

    class A:
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            asked.append(cls)
            return NotImplemented

    class B(A):
        pass

    class C:
        __torch_function__ = classmethod(A.__torch_function__.__func__)

    with pytest.raises(TypeError, match="Multiple dispatch failed"):
        torch.cat([C(), A(), A(), B()])
    assert asked == [C, B, A]
    assert type(ones(Plain) + ones(Child)) is Child


@pytest.mark.beyond
def test_unrelated_subclasses_that_override_nothing_give_a_plain_tensor():
    total = ones(Plain, 1) + ones(Unrelated, 1)
    assert type(total) is Tensor and total.item() == 2


def test_handler_gets_the_public_function():
    x, echo = torch.ones(2), Echo()
    assert torch.mean(echo) is torch.mean
    assert torch.transpose(echo, 0, 1) is torch.transpose
    assert F.linear(x, echo) is F.linear
    assert x + echo is echo + x is Tensor.add
    assert x @ echo is Tensor.matmul is not torch.matmul


def test_operator_leaves_a_stranger_its_turn():
    class Stranger:
        def __radd__(self, other):
            return "mine"

    assert ones(Plain) + Stranger() == "mine"
    assert (ones(Plain) == None) is False  # noqa: E711


def test_mode_sees_each_call_once_and_not_the_calls_inside_it():
    x, layer = torch.ones(2, 2, requires_grad=True), nn.Linear(2, 2)
    with Log() as log:
        F.softmax(layer(x), 1).T.sum().backward()
        x.grad = torch.zeros(2, 2)
    assert log.seen == [
        *(F.linear, F.softmax, Tensor.T.__get__, Tensor.sum, Tensor.backward),
        *(torch.zeros, Tensor.grad.__set__),
    ]
    assert overrides.resolve_name(log.seen[2]) == "torch.Tensor.T.__get__"
    assert overrides.resolve_name(torch.abs) == "torch.abs"
    assert overrides.is_tensor_method_or_property(Tensor.sum)
    assert not overrides.is_tensor_method_or_property(torch.transpose)


def test_modes_go_from_the_innermost_and_then_to_the_arguments():
    seen = []
    with Log(seen, "outer"), Log(seen, "inner"):
        assert torch.sin(Echo()) is torch.sin
    assert seen == ["inner", "outer"]


def test_mode_belongs_to_its_thread_and_ends_with_an_error():
    with pytest.raises(RuntimeError), Log() as log:
        thread = threading.Thread(target=lambda: torch.ones(1))
        thread.start()
        thread.join()
        torch.empty(-1)
    torch.ones(1)
    assert log.seen == [torch.empty]


def test_switches():
    x = ones(Plain)
    with Log() as log:
        with torch._C.DisableTorchFunctionSubclass():
            assert type(x.sin()) is Tensor
        with torch._C.DisableTorchFunction():
            assert type(x.cos()) is Tensor
    assert log.seen == [Tensor.sin]


def test_function_of_the_user_can_be_overridden():
    @overrides.wrap_torch_function(lambda x: (x,))
    def twice(x):
        return 2 * x

    assert twice(Echo()) is twice
    assert twice(3) == 6
    assert type(twice(ones(Plain))) is Plain


def test_gradient_stays_a_plain_tensor():
    x = ones(Plain, 2).requires_grad_()
    y = x * 3
    y[0] = 0
    y.sum().backward()
    assert type(x.grad) is Tensor and x.grad.tolist() == [0, 3]


@pytest.mark.beyond
def test_result_made_without_grad_can_be_written_with_it():
    w = torch.ones(2, requires_grad=True)
    with torch.no_grad():
        y = ones(Plain, 2) * 2
    y.mul_(w).sum().backward()
    assert w.grad.tolist() == [2, 2]


def test_override_applies_inside_a_function_and_a_transform():
    weight = torch.tensor([[4.0]]).as_subclass(Halves)

    class Apply(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return F.linear(x, weight)

    assert Apply.apply(torch.ones(1)).item() == 2
    assert torch.func.grad(lambda x: F.linear(x, weight).sum())(torch.ones(1)).item() == 2
    assert torch.vmap(lambda x: F.linear(x, weight))(torch.ones(2, 1)).tolist() == [[2], [2]]


@pytest.mark.beyond
def test_transform_keeps_the_subclass_of_its_argument():
    weight, x = torch.tensor([[4.0]]).as_subclass(Halves), torch.ones(1)
    assert torch.func.grad(lambda w: F.linear(x, w).sum())(weight).item() == 0.5
    assert torch.func.jvp(lambda w: F.linear(x, w), (weight,), (torch.ones(1, 1),))[1].item() == 0.5
    assert torch.vmap(lambda w: F.linear(x, w))(weight.expand(2, 1, 1)).tolist() == [[2], [2]]


@pytest.mark.beyond
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoint_repeats_under_the_same_overrides(reentrant):
    from glassgrad.utils.checkpoint import checkpoint

    class Doubling(overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            return 2 * func(*args) if func is torch.abs else func(*args, **(kwargs or {}))

    def square(x, weight):
        return torch.abs(F.linear(x, weight)).as_subclass(Plain) ** 2

    x, weight = torch.ones(1, requires_grad=True), torch.tensor([[4.0]]).as_subclass(Halves)
    with Doubling():
        y = checkpoint(square, x, weight, use_reentrant=reentrant)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        y.sum().backward()
    assert x.grad.tolist() == [32]


def test_samples_keep_the_subclass_of_their_parameters():
    assert type(torch.distributions.Beta(ones(Plain), 1.0).rsample()) is Plain
