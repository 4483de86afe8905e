"""The objects in the fixtures that releases have saved. To save those of this release:

PYTHONPATH=tests python -m support.released_objects tests/serialization/released
"""

import pickle
import sys
from pathlib import Path

import glassgrad as gg
from glassgrad import distributions, nn, optim
from glassgrad.nn import functional


def build():
    gg.manual_seed(0)
    model = nn.Sequential(
        nn.Linear(3, 4),
        nn.BatchNorm1d(4),
        nn.utils.spectral_norm(nn.Linear(4, 4)),
        nn.TransformerEncoderLayer(4, 2, 4, dropout=0.0, activation=functional.gelu),
    )
    optimizer = optim.AdamW(model.parameters(), lr=0.01)
    schedules = [optim.lr_scheduler.LinearLR(optimizer), optim.lr_scheduler.StepLR(optimizer, 2)]
    scheduler = optim.lr_scheduler.SequentialLR(optimizer, schedules, [3])
    batch = gg.randn(5, 3)
    model(batch).square().sum().backward()
    optimizer.step()
    scheduler.step()
    optimizer.zero_grad()
    base = gg.arange(12.0).reshape(3, 4)
    normal = distributions.Normal(gg.zeros(2), gg.ones(2))
    constraints = distributions.constraints
    return {
        "model": model,
        "optimizer": optimizer,
        "scheduler": scheduler,
        "batch": batch,
        "distribution": distributions.TransformedDistribution(
            distributions.Independent(normal, 1), [distributions.ExpTransform()]
        ),
        "constraints": [constraints.real_vector, constraints.simplex, constraints.interval(0, 2)],
        "size": base.shape,
        "named result": base.max(1),
        "views": [base, base.t(), base[1:, ::2]],
        "functions": [gg.relu, gg.sum, functional.silu, gg.Tensor.float],
        "constants": [gg.bool, gg.bfloat16, gg.channels_last, gg.strided, gg.device("cpu")],
        "generator": gg.Generator().manual_seed(3),
        "scaler": gg.GradScaler("cpu"),
    }


def doubled(module, inputs, output):
    return output * 2


def ignored(*arguments):
    pass


def build_oddments():
    """Objects whose classes or state are otherwise private."""
    hooked = nn.Identity()
    handle = hooked.register_forward_hook(doubled)
    hooked.register_load_state_dict_pre_hook(ignored)
    average = optim.swa_utils.get_ema_multi_avg_fn(0.5)
    with gg.debug.trace() as trace:
        # An event names its line, and a fixture should not name this file's folder.
        exec(compile("gg.ones(2).exp()", "train.py", "exec"))
    return {
        "hooked": (hooked, handle),
        "averaged": optim.swa_utils.AveragedModel(nn.PReLU(init=2.0), multi_avg_fn=average),
        "inverse": distributions.ExpTransform().inv,
        "keys": nn.PReLU().load_state_dict({}, strict=False),
        "loader": gg.utils.data.DataLoader(gg.utils.data.TensorDataset(gg.arange(3)), 2),
        "traced": (trace.events[-1], trace.totals()["exp"]),
        "profile": gg.profiler.profile(),
        "autocast": gg.autocast("cpu", enabled=False),
    }


def build_sparse_and_compiled():
    gg.manual_seed(0)
    dense = gg.tensor([[0.0, 2.0], [3.0, 0.0]])
    table = nn.Embedding(4, 2, sparse=True)
    optimizer = optim.SparseAdam(table.parameters(), lr=0.1)
    table(gg.tensor([1, 3])).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    compiled, in_place = gg.compile(nn.Sequential(nn.Linear(2, 2), nn.Tanh())), nn.Linear(2, 2)
    in_place.compile()
    for _ in range(3):  # Tapes exist by now, and must be left behind.
        compiled(dense), in_place(dense)
    return {
        "sparse": [
            gg.sparse_coo_tensor([[0, 0]], [1.0, 2.0], (3,)),
            dense.to_sparse(),
            dense.to_sparse(1),
            dense.to_sparse_csr(),
            dense.to_sparse_csc(),
            nn.Parameter(dense.to_sparse()),
        ],
        "table": (table, optimizer),
        "compiled": [compiled, in_place, gg.compile(gg.tanh)],
    }


if __name__ == "__main__":
    # Under this name, the pickles can find its hooks.
    from support import released_objects as this

    builders = {"objects": this.build, "oddments": this.build_oddments}
    if hasattr(gg, "sparse_coo_tensor"):
        builders["sparse-and-compiled"] = this.build_sparse_and_compiled
    for name, builder in builders.items():
        stem = Path(sys.argv[1]) / f"{name}-{gg.__version__}"
        gg.save(builder(), f"{stem}.pt")
        Path(f"{stem}.pickle").write_bytes(pickle.dumps(builder()))
