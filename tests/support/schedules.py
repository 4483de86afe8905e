"""Schedules to run under either library: each is `make(library.optim, optimizer)`."""


def _simple(name, *args, **kwargs):
    return lambda optim, optimizer: getattr(optim.lr_scheduler, name)(optimizer, *args, **kwargs)


def _sequence(optim, optimizer):
    kinds = optim.lr_scheduler
    parts = [
        kinds.LinearLR(optimizer, 0.1),
        kinds.CosineAnnealingLR(optimizer, 4),
        kinds.LambdaLR(optimizer, lambda e: 0.9**e),
    ]
    return kinds.SequentialLR(optimizer, parts, [3, 9])


def _chain(optim, optimizer):
    kinds = optim.lr_scheduler
    return kinds.ChainedScheduler(
        [
            kinds.ConstantLR(optimizer),
            kinds.ExponentialLR(optimizer, 0.9),
            kinds.PolynomialLR(optimizer, 30),
        ]
    )


SCHEDULES = {
    "lambda": _simple("LambdaLR", [lambda e: 1 / (e + 1), lambda e: e]),
    "multiplicative": _simple("MultiplicativeLR", lambda e: 0.9),
    "step": _simple("StepLR", 3, 0.5),
    "multi-step": _simple("MultiStepLR", [0, 2, 2, 9]),
    "constant": _simple("ConstantLR"),
    "linear": _simple("LinearLR", 0.5, 0.0, 8),
    "exponential": _simple("ExponentialLR", 0.8),
    "polynomial": _simple("PolynomialLR", 9, 2.0),
    "cosine": _simple("CosineAnnealingLR", 4, 0.01),
    "restarts": _simple("CosineAnnealingWarmRestarts", 3),
    "growing restarts": _simple("CosineAnnealingWarmRestarts", 2, 2, 0.01),
    "triangular": _simple("CyclicLR", 0.01, [0.1, 0.2], 2, 3),
    "triangular2": _simple("CyclicLR", 0.01, 0.1, 2, mode="triangular2"),
    "exp_range": _simple("CyclicLR", 0.01, 0.1, 3, mode="exp_range", gamma=0.9),
    "scaled cycles": _simple("CyclicLR", 0.01, 0.1, 2, scale_fn=lambda x: 1 / x),
    "one cycle": _simple("OneCycleLR", [1.0, 0.5], 16),
    "three phases": _simple(
        "OneCycleLR", 1.0, epochs=4, steps_per_epoch=4, anneal_strategy="linear", three_phase=True
    ),
    "plateau": _simple("ReduceLROnPlateau", patience=1, cooldown=1, min_lr=[1e-3, 0]),
    "plateau of a score": _simple("ReduceLROnPlateau", "max", 0.5, 0, 0.5, "abs"),
    "sequence": _sequence,
    "chain": _chain,
    "swa": lambda optim, optimizer: optim.swa_utils.SWALR(optimizer, [0.05, 0.5], 6),
    "linear swa": lambda optim, optimizer: optim.swa_utils.SWALR(optimizer, 0.05, 0, "linear"),
}


def start(library, name, kind="SGD"):
    groups = [{"params": [library.ones(1)], "lr": lr} for lr in (0.1, 0.3)]
    return SCHEDULES[name](library.optim, getattr(library.optim, kind)(groups))


def follow(scheduler, epochs):
    """The rates and momenta after each epoch, in one flat list."""
    seen = []
    for _ in range(epochs):
        scheduler.optimizer.step()
        scheduler.step(*[abs(scheduler.last_epoch - 3)] if hasattr(scheduler, "patience") else [])
        seen += scheduler.get_last_lr()
        for group in scheduler.optimizer.param_groups:
            seen += [group["lr"], *group.get("betas", [group.get("momentum")])]
    return seen
