"""The objects in the fixtures that releases have saved. Run it to save those of this release."""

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


if __name__ == "__main__":
    stem = Path(sys.argv[1]) / f"objects-{gg.__version__}"
    gg.save(build(), f"{stem}.pt")
    Path(f"{stem}.pickle").write_bytes(pickle.dumps(build()))
