"""Use each third-party library as its users do, and print the results as JSON.

`test_libraries.py` runs this under PyTorch and under glassgrad.
"""

import json
import re
import tempfile
import traceback
from pathlib import Path

import torch
from torch import nn


def use_torchviz():
    from torchviz import make_dot

    model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
    loss = (model(torch.randn(2, 3)) * 2).mean()
    parameters = dict(model.named_parameters())
    source = make_dot(loss, parameters, show_attrs=True, show_saved=True).source
    assert all(label in source for label in [*parameters, "TanhBackward0", "result"])

    # Whole graphs are compared without `linear`, which glassgrad fuses into one node.
    weight, bias = model[0].parameters()
    loss = (torch.addmm(bias, torch.randn(2, 3), weight.t()).tanh() * 2).mean()
    source = make_dot(loss, parameters).source
    return [sorted(re.findall(r'label="?([^"\]]*)', source)), source.count("->")]


def use_einops():
    import einops
    from einops.layers.torch import EinMix, Rearrange

    x = torch.randn(2, 4, 6, requires_grad=True)
    patches = einops.rearrange(x, "b h (w p) -> b w (h p)", p=2)
    pooled = einops.reduce(x, "b h w -> b w", "max") + einops.reduce(x, "b h w -> b w", "mean")
    tiled = einops.repeat(pooled, "b w -> b r w", r=3)
    packed, shapes = einops.pack([x, tiled], "b * w")
    mix = EinMix("b w h -> b w k", weight_shape="h k", bias_shape="k", h=4, k=2)
    mixed = nn.Sequential(Rearrange("b h w -> b w h"), mix)(x)
    product = einops.einsum(*einops.unpack(packed, shapes, "b * w"), "b i w, b j w -> i j")
    (patches.square().sum() + product.sum() + mixed.sum()).backward()
    return [patches, product, mixed, x.grad]


def use_torchdiffeq():
    from torchdiffeq import odeint, odeint_adjoint

    class Field(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(2, 2)

        def forward(self, t, y):
            return torch.tanh(self.linear(y)) - t * y

    field = Field().double()
    start, times = torch.randn(3, 2).double(), torch.linspace(0, 1, 4).double()
    results = []
    for solve, method in [(odeint, "dopri5"), (odeint, "rk4"), (odeint_adjoint, "dopri5")]:
        path = solve(field, start, times, method=method)
        results += [path, *torch.autograd.grad(path.square().sum(), list(field.parameters()))]
    return results


def use_torchsde():
    import torchsde

    class Process(nn.Module):
        noise_type, sde_type = "diagonal", "ito"

        def __init__(self):
            super().__init__()
            self.rates = nn.Parameter(torch.tensor([0.5, 0.3]))

        def f(self, t, y):
            return -self.rates[0] * y

        def g(self, t, y):
            return self.rates[1] * torch.sigmoid(y)

    process, results = Process(), []
    for solve, method in [(torchsde.sdeint, "srk"), (torchsde.sdeint_adjoint, "milstein")]:
        noise = torchsde.BrownianInterval(
            0.0, 1.0, size=(3, 2), entropy=1, levy_area_approximation="space-time"
        )
        path = solve(process, torch.ones(3, 2), torch.linspace(0, 1, 3), noise, method, dt=0.125)
        results += [path, *torch.autograd.grad(path.sum(), process.rates)]
    return results


def use_safetensors():
    from safetensors import safe_open
    from safetensors.torch import load, load_file, load_model, save, save_file, save_model

    tensors = {"a": torch.randn(2, 3), "b": torch.arange(3), "c": torch.randn(4).bfloat16()}
    tied, twin = (nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 3)) for _ in range(2))
    for model in (tied, twin):
        model[1].weight = model[0].weight
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tensors.safetensors")
        save_file(tensors, path)
        loaded = load_file(path)
        with safe_open(path, "pt") as file:
            row = file.get_slice("a")[1:]
        save_model(tied, f"{path}.tied")
        load_model(twin, f"{path}.tied")
    assert all(torch.equal(loaded[name], tensors[name]) for name in tensors)
    loaded["a"] += 1
    with tempfile.TemporaryFile() as file:
        torch.save(loaded, file)
    return [loaded["a"], row, str(loaded["c"].dtype), load(save(tensors))["c"], twin[1].weight]


def use_opt_einsum():
    import opt_einsum

    a, b, c = (torch.randn(3, 3, requires_grad=True) for _ in range(3))
    result = opt_einsum.contract("ij,jk,kl->li", a, b, c) + opt_einsum.contract("ii,ij->ij", a, b)
    return [result, *torch.autograd.grad(result.sum(), (a, b, c))]


def use_higher():
    import higher

    model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 1))
    x, y, results = torch.randn(5, 2), torch.randn(5, 1), []
    for kind in (torch.optim.SGD, torch.optim.Adam):
        model.zero_grad()
        optimizer = kind(model.parameters(), lr=0.1)
        with higher.innerloop_ctx(model, optimizer, copy_initial_weights=False) as (inner, stepper):
            for _ in range(2):
                stepper.step(nn.functional.mse_loss(inner(x), y))
            inner(-x).square().mean().backward()
        results += [parameter.grad for parameter in model.parameters()]
    return results


def use_lion_pytorch():
    from lion_pytorch import Lion
    from lion_pytorch.foreach import Lion as ForeachLion

    model, x = nn.Linear(3, 2), torch.randn(4, 3)
    for kind in (Lion, ForeachLion):
        optimizer = kind(model.parameters(), lr=0.01, weight_decay=0.1)
        for _ in range(3):
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()
    return list(model.parameters())


def use_rotary_embedding_torch():
    from rotary_embedding_torch import RotaryEmbedding

    q, k = (torch.randn(1, 2, 5, 8, requires_grad=True) for _ in range(2))
    rotated = RotaryEmbedding(dim=4).rotate_queries_or_keys(q)
    scaled_q, scaled_k = RotaryEmbedding(dim=8, use_xpos=True).rotate_queries_and_keys(q, k)
    axial = RotaryEmbedding(dim=4, freqs_for="pixel").get_axial_freqs(2, 3)
    (rotated @ scaled_k.mT + scaled_q @ k.mT).sum().backward()
    return [rotated, axial, q.grad, k.grad]


def use_tensorboardX():
    from torch.utils.tensorboard import SummaryWriter

    with tempfile.TemporaryDirectory() as folder:
        with SummaryWriter(folder) as writer:
            writer.add_scalar("training_loss", torch.tensor(0.5, requires_grad=True), 1)
            writer.add_histogram("all_weights", torch.randn(9), 1)
        (events,) = (path.read_bytes() for path in Path(folder).iterdir())
    return [b"training_loss" in events, b"all_weights" in events]


def outcome(use):
    torch.manual_seed(0)
    try:
        return [{"values": r.tolist()} if torch.is_tensor(r) else r for r in use()]
    except Exception:
        return traceback.format_exc()


if __name__ == "__main__":
    uses = {name[4:]: use for name, use in globals().items() if name.startswith("use_")}
    print(json.dumps({"torch": torch.__package__} | {name: outcome(uses[name]) for name in uses}))
