"""A user's program. `assert_type` fails on `Any`, so each line shows that a type is real."""

from typing import Any, assert_type

import glassgrad as gg
import glassgrad.nn.functional as F
from glassgrad import Tensor, nn, optim, zeros
from glassgrad.utils.data import DataLoader, TensorDataset


class Net(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(4, width)
        self.scale = nn.Parameter(gg.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.hidden(x)) * self.scale


class Double(gg.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return x * 2

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return grad * 2


def tensors() -> None:
    x = assert_type(gg.randn(3, 4, dtype=gg.float64, requires_grad=True), Tensor)
    assert_type(gg.tensor([1.0]), Tensor)
    assert_type(gg.add(zeros(3), 1, out=gg.empty(3)), Tensor)
    assert_type(gg.cat([x, x], dim=0), Tensor)
    assert_type(gg.where(x > 0, x, 0.0), Tensor)
    assert_type(gg.linalg.inv(x @ x.T), Tensor)
    assert_type(2 * x - x / 3 + -(x**2), Tensor)
    assert_type(x == x, Tensor)
    assert_type(x[0, 1:].exp().flatten().sum(0, keepdim=True), Tensor)
    assert_type(x.detach().clamp_(min=0).mul_(2).to(gg.float32), Tensor)
    assert_type(x.max(), Tensor)
    assert_type(x.max(1).indices, Tensor)
    assert_type(gg.topk(x, 2).values, Tensor)
    assert_type(gg.linalg.svd(x).S, Tensor)
    assert_type(gg.LongTensor([1, 2]).sum(), Tensor)
    assert_type(x.chunk(2), tuple[Tensor, ...])
    assert_type([row for row in x if row.any()], list[Tensor])
    assert_type(x.shape, gg.Size)
    assert_type(x.shape[0], int)
    assert_type(x.numel(), int)
    assert_type(x.grad, Tensor | None)
    assert_type(gg.autograd.grad(Double.apply(x).sum(), x), tuple[Tensor, ...])
    assert_type(gg.autograd.grad(x.sum(), {"x": x}), dict[str, Tensor])


@gg.no_grad()
def accuracy(scores: Tensor, labels: Tensor) -> float:
    return float((scores.argmax(1) == labels).float().mean())


def train() -> None:
    model = assert_type(Net(3).to("cpu").train(), Net)
    assert_type(model.hidden.weight, nn.Parameter)
    assert_type(next(model.parameters()), nn.Parameter)
    optimizer = optim.AdamW(model.parameters(), lr=1e-3)
    schedule = gg.optim.lr_scheduler.StepLR(optimizer, step_size=2)
    data = TensorDataset(gg.rand(8, 4), gg.randint(0, 3, (8,)))
    for inputs, labels in DataLoader(data, batch_size=4):
        optimizer.zero_grad()
        assert_type(F.cross_entropy(model(inputs), labels), Tensor).backward()
        assert_type(nn.utils.clip_grad_norm_(model.parameters(), 1.0), Tensor)
        optimizer.step()
        schedule.step()
        assert_type(accuracy(model(inputs), labels), float)
    with gg.no_grad():
        model.scale.data -= 0.1


def mistakes(x: Tensor) -> None:
    """Strict mode reports an unused ignore, so each of these must be caught."""
    x.flatten("first")  # type: ignore[arg-type]
    x.sum(dims=0)  # type: ignore[call-arg]
    x.summ()  # type: ignore[attr-defined]
    x + "one"  # type: ignore[operator]
    gg.ones(3, dtype="float32")  # type: ignore[arg-type]
    gg.onez(3)  # type: ignore[attr-defined]
    nn.Lineer(3, 4)  # type: ignore[attr-defined]
    accuracy(x)  # type: ignore[call-arg]


if __name__ == "__main__":
    tensors()
    train()
