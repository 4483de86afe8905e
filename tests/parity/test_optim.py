"""Optimizers and schedules follow PyTorch step for step, and take over from its checkpoints."""

import copy
import inspect

import numpy as np
import pytest
import torch
from support.schedules import SCHEDULES, follow, start

import glassgrad as gg

DECAY = {"weight_decay": 0.1, "maximize": True}
# Muon takes only matrices and SparseAdam only sparse gradients: see test_rarer_names, test_sparse.
ELSEWHERE = ("Optimizer", "Muon", "SparseAdam")
CASES = [
    *((name, {}) for name in gg.optim.__all__ if name[0].isupper() and name not in ELSEWHERE),
    ("SGD", {"momentum": 0.9, "dampening": 0.2, **DECAY}),
    ("SGD", {"momentum": 0.9, "nesterov": True}),
    ("Adam", {"amsgrad": True, "betas": (0.5, 0.6), "lr": 0.1, **DECAY}),
    ("AdamW", {"lr": 0.1, **DECAY}),
    ("Adadelta", DECAY),
    ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5, **DECAY}),
    ("Adamax", DECAY),
    ("ASGD", {"t0": 3, "lambd": 0.1, **DECAY}),
    ("NAdam", {"decoupled_weight_decay": True, **DECAY}),
    ("RAdam", {"lr": 0.1, **DECAY}),
    ("RMSprop", {"momentum": 0.5, "centered": True, **DECAY}),
    ("Rprop", {"lr": 0.5, "step_sizes": (0.01, 0.6)}),
    ("LBFGS", {"lr": 0.1, "max_iter": 3, "history_size": 4}),
    *(
        ("LBFGS", {"lr": lr, "max_iter": iterations, "line_search_fn": "strong_wolfe"})
        for lr in (0.01, 1, 30)
        for iterations in (1, 2, 5)
    ),
]


def make(library, name, options, dtype):
    rng = np.random.default_rng(0)
    values = [rng.normal(size=shape) for shape in [(3, 2), (), (2,)]]
    if dtype == "complex128":
        values = [value + 1j * rng.normal(size=np.shape(value)) for value in values]
    params = [library.tensor(np.asarray(value, dtype)).requires_grad_() for value in values]
    return getattr(library.optim, name)(params, **options)


def path(optimizer, steps):
    matrix, scalar, unused = optimizer.param_groups[0]["params"]
    seen = []

    def closure():
        optimizer.zero_grad()
        loss = ((matrix * matrix - scalar).abs() ** 2).mean() + (3 * matrix.real).sin().sum() / 9
        loss.backward()
        seen.append(loss.item())
        return loss

    for _ in range(steps):
        optimizer.step(closure)
        seen += [*matrix.detach().numpy().ravel(), scalar.item(), *unused.tolist()]
    return seen


def convert(value, library):
    if isinstance(value, torch.Tensor | gg.Tensor):
        return library.tensor(value.detach().numpy())
    if isinstance(value, dict):
        return {key: convert(item, library) for key, item in value.items()}
    return [convert(item, library) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("dtype", ["float64", "complex128", "float32"])
@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_trajectory(name, options, dtype):
    if (name, dtype) == ("Adafactor", "complex128"):
        for library in (gg, torch):
            with pytest.raises(RuntimeError, match="complex"):
                path(make(library, name, options, dtype), 1)
        return
    if name == "LBFGS":
        # Near the minimum, rounding decides when it stops.
        options = {"max_iter": 3, **options}
        steps, tolerance = (1, 1e-3) if dtype == "float32" else (3, 1e-7)
    else:
        steps, tolerance = 10, 1e-4 if dtype == "float32" else 1e-9
    ours, theirs = (path(make(library, name, options, dtype), steps) for library in (gg, torch))
    np.testing.assert_allclose(ours, theirs, tolerance, tolerance)


@pytest.mark.parametrize(("giver", "taker"), [(gg, torch), (torch, gg)], ids=["out", "in"])
@pytest.mark.parametrize(
    ("name", "options"), [case for case in CASES if "line_search_fn" not in case[1]], ids=str
)
def test_checkpoint_is_exchanged(name, options, giver, taker):
    options = {"max_iter": 3, **options} if name == "LBFGS" else options
    first, second = (make(library, name, options, "float64") for library in (giver, taker))
    assert first.state_dict()["param_groups"] == second.state_dict()["param_groups"]
    assert repr(first) == repr(second)
    path(first, 2)
    second.load_state_dict(convert(first.state_dict(), taker))
    for source, target in zip(*(each.param_groups[0]["params"] for each in (first, second))):
        target.data.copy_(convert(source, taker))
    # Loading widens the float32 scalars of ASGD and NAdam, so reload the giver too.
    first.load_state_dict(first.state_dict())
    np.testing.assert_allclose(path(first, 2), path(second, 2), 1e-7, 1e-9)


@pytest.mark.parametrize("kind", ["SGD", "Adam"])
@pytest.mark.parametrize("name", SCHEDULES)
def test_schedule_is_followed_and_exchanged(name, kind):
    ours, theirs = (start(library, name, kind) for library in (gg, torch))
    assert ours.get_last_lr() == pytest.approx(theirs.get_last_lr())
    assert follow(ours, 5) == pytest.approx(follow(theirs, 5), rel=1e-9)
    saved = copy.deepcopy([ours.state_dict(), theirs.state_dict()])
    assert saved[0].keys() == saved[1].keys()
    ours.load_state_dict(saved[1])
    theirs.load_state_dict(saved[0])
    assert follow(ours, 10) == pytest.approx(follow(theirs, 10), rel=1e-9)


@pytest.mark.filterwarnings("ignore:The epoch parameter")
@pytest.mark.parametrize("name", list(SCHEDULES)[:17])
def test_schedule_jumps_to_an_epoch(name):
    ours, theirs = (start(library, name) for library in (gg, torch))
    for epoch in (7, 2, 12.5) if "restarts" in name else (7, 2, 12):
        for scheduler in (ours, theirs):
            scheduler.optimizer.step()
            scheduler.step(epoch)
        assert ours.get_last_lr() == pytest.approx(theirs.get_last_lr())


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("StepLR", [2]),
        ("ExponentialLR", [0.5]),
        ("CosineAnnealingLR", [9]),
        ("LinearLR", []),
        ("ConstantLR", []),
        ("PolynomialLR", [9]),
        ("CosineAnnealingWarmRestarts", [5]),
        ("MultiplicativeLR", [lambda e: 0.5]),
    ],
)
def test_schedule_resumes_from_last_epoch(name, arguments):
    def resumed(library):
        groups = [{"params": [library.ones(1)], "initial_lr": 1.0}]
        kind = getattr(library.optim.lr_scheduler, name)
        return follow(kind(library.optim.SGD(groups, lr=0.3), *arguments, last_epoch=3), 4)

    assert resumed(gg) == pytest.approx(resumed(torch))


def test_signatures_are_the_same():
    def parameters(kind):
        return [(p.name, p.kind, p.default) for p in inspect.signature(kind).parameters.values()]

    for ours, theirs in [
        (gg.optim, torch.optim),
        (gg.optim.lr_scheduler, torch.optim.lr_scheduler),
    ]:
        for name in filter(lambda name: name[0].isupper(), ours.__all__):
            assert parameters(getattr(ours, name)) == parameters(getattr(theirs, name)), name
