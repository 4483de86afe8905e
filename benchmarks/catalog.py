"""The rows of the benchmark: which script, with which flags, beside which peers."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Row:
    name: str
    script: str
    flags: str = ""
    # Added by --odd and by --quick.
    odd: str = ""
    quick: str = ""
    # The time ratio to stay under.
    target: float | None = None
    # The time to stay under, where that matters more than the ratio.
    target_seconds: float | None = None
    # A key of GROUPS, if the row counts towards a mean.
    group: str | None = None
    # The variant that PyTorch needs to run at all. None: glassgrad runs alone.
    torch_variant: str | None = "plain"
    peers: tuple[str, ...] = ()
    # How glassgrad alone is compiled: "step" for the whole step, or "run" for `run --compile`.
    compiled: str | None = None
    # "step": the median step. "launch": from starting the process to the end of its first step.
    clock: str = "step"
    # Which memory is compared: the process's peak, or what the steps add to it.
    memory: str | None = "peak_bytes"
    # For half precision, where the usual one is less than a rounding.
    loss_tolerance: float | None = None
    cold_cache: bool = False
    # Slow rows run only when they are named.
    by_default: bool = True
    seconds: float = 2.0
    # The libraries take this many turns in a round, so that both meet the same background load.
    turns: int = 10
    # Each round starts a new process for each library.
    rounds: int = 3


@dataclass(frozen=True)
class Group:
    """Rows that are judged together: by the mean of their time ratios, and by the worst."""

    mean_name: str
    mean: Callable[[list[float]], float]
    mean_target: float
    worst_target: float


GROUPS = {
    "programs": Group("mean", statistics.mean, 0.8, 0.9),
    "run-compile": Group("mean", statistics.mean, 0.7, 0.9),
    "calls": Group("geometric mean", statistics.geometric_mean, 0.9, 2.0),
}


def _program(name, quick, target=GROUPS["programs"].worst_target, peers=()):
    script = name.replace("-", "_")
    settings = {"group": "programs", "seconds": 1.5, "rounds": 1}
    return Row(name, script, quick=quick, target=target, peers=peers, **settings)


_TRAINING = ("tuned", "products")
_COMPILERS = ("compile", "jax")
_TINY_GPT = "--layers 1 --heads 2 --width 8 --length 4 --batch 2 --vocabulary 11"
_START = {"quick": _TINY_GPT, "clock": "launch", "memory": None, "seconds": 0, "turns": 0}
_SMALL = {"odd": "--repeats 137", "quick": "--repeats 3", "target": 0.6, "seconds": 1}
_GCN = {
    "odd": "--nodes 13331 --degree 7 --inputs 93 --hidden 47",
    "quick": "--nodes 9 --degree 2 --inputs 3 --hidden 4",
    "target": 1.0,
}

ROWS = [
    _program("llama", "--layers 1 --heads 2 --head-size 4 --length 5 --batch 2", target=0.8),
    _program("char-rnn", "--hidden 5 --length 3 --batch 2"),
    _program("bag-of-words", "--vocabulary 30 --width 4 --batch 3"),
    _program("ppo", "--hidden 5 --environments 2 --horizon 6"),
    _program("actor-critic", "--hidden 5 --horizon 6"),
    _program("waves", "--height 12 --width 11 --length 4"),
    _program("wave-inversion", "--height 12 --width 11 --length 4"),
    _program("flow", "--hidden 5 --batch 4 --length 1"),
    _program("vae", "--hidden 5 --latent 2 --batch 3"),
    _program("gated-cell", "--inputs 3 --hidden 4 --length 3 --batch 2", peers=_COMPILERS),
    _program("ode", "--sites 6 --length 3", peers=_COMPILERS),
    Row(
        "calls",
        "calls",
        quick="--draws 1 --elements 12",
        target=GROUPS["calls"].worst_target,
        group="calls",
        memory=None,
        seconds=0.01,
        turns=5,
        rounds=1,
    ),
    Row(
        "gpt",
        "gpt",
        odd="--layers 3 --heads 3 --width 141 --length 77 --batch 7 --vocabulary 97",
        quick=_TINY_GPT,
        target=0.8,
        peers=(*_TRAINING, "jax"),
    ),
    # The aim is at most 1.3 times the time of the peer, which is the same step in float32.
    Row(
        "gpt-autocast",
        "gpt_autocast",
        quick=_TINY_GPT,
        peers=("float32",),
        loss_tolerance=2**-6,
        by_default=False,
    ),
    Row(
        "cnn",
        "cnn",
        odd="--image 27 --first 23 --second 51 --hidden 99 --padding 1 --batch 47",
        quick="--image 8 --first 2 --second 3 --hidden 5 --batch 2",
        target=0.7,
        peers=_TRAINING,
    ),
    Row(
        "mlp",
        "mlp",
        odd="--inputs 701 --first 433 --second 301 --classes 13 --batch 97",
        quick="--inputs 7 --first 5 --second 3 --batch 4",
        target=0.8,
        peers=(*_TRAINING, "jax"),
    ),
    Row("small-ops", "small_ops", peers=_COMPILERS, **_SMALL),
    Row("small-ops-scalars", "small_ops", "--scalars 1", peers=_COMPILERS, **_SMALL),
    Row("small-ops-0d", "small_ops", "--scalars 1 --elements 0", peers=_COMPILERS, **_SMALL),
    *[
        Row(f"vmap-{case}", "mapped", f"--case {case}", "--batch 47", "--batch 2", target=1.0)
        for case in ("mlp", "cnn", "ensemble", "hessians")
    ],
    Row(
        "pinn",
        "pinn",
        odd="--layers 4 --width 27 --points 1237",
        quick="--width 4 --points 9",
        target=0.8,
        peers=(*_TRAINING, *_COMPILERS),
    ),
    Row(
        "lstm",
        "lstm",
        odd="--inputs 45 --hidden 101 --length 67 --batch 23",
        quick="--inputs 3 --hidden 4 --length 3 --batch 2",
        target=0.9,
        peers=_TRAINING,
    ),
    Row("gcn", "gcn", **_GCN),
    Row("gcn-coo", "gcn", "--csr 0", **_GCN),
    Row(
        "resnet",
        "resnet",
        odd="--image 29 --width 19 --batch 27",
        quick="--image 8 --width 2 --batch 3",
        target=1.0,
        peers=_TRAINING,
    ),
    Row(
        "distilgpt2",
        "distilgpt2",
        odd="--length 101",
        quick=_TINY_GPT,
        target=1.0,
        peers=("products",),
    ),
    Row(
        "prefix",
        "prefix",
        odd="--length 27011",
        quick="--length 20",
        target=0.45,
        torch_variant="clone",
        peers=("mutation",),
        turns=1,
        memory="extra_bytes",
    ),
    Row(
        "rows",
        "rows",
        odd="--rows 3571 --width 301",
        quick="--rows 9 --width 4",
        turns=5,
        target=0.25,
        memory="extra_bytes",
    ),
    Row(
        "cache",
        "cache",
        odd="--length 1789 --width 75",
        quick="--length 9 --width 4",
        turns=3,
        torch_variant="clone",
        memory="extra_bytes",
    ),
    Row(
        "unaligned",
        "unaligned",
        odd="--inputs 701 --outputs 2111 --tokens 101",
        quick="--inputs 7 --outputs 5 --tokens 3",
        target=1.0,
        peers=("aligned",),
        memory=None,
        seconds=0.5,
    ),
    # The aims are at most 10 and 1.5 times the time of the peer, which has no doctor.
    *[
        Row(
            f"doctor-{checks}",
            "examined",
            f"--dear {int(checks == 'dear')}",
            quick=_TINY_GPT,
            torch_variant=None,
            peers=("alone",),
            memory=None,
            by_default=False,
        )
        for checks in ("dear", "cheap")
    ],
    Row("workers", "workers", quick="--samples 8", target=1.0, memory=None, turns=5),
    Row("import", "imports", target=0.2, clock="launch", memory=None, turns=0),
    Row("start-up", "gpt", target=1.0, **_START),
    Row("cold-start", "gpt", target_seconds=12, cold_cache=True, by_default=False, **_START),
    Row(
        "cold-digits",
        "first_digits_step",
        target_seconds=3,
        cold_cache=True,
        by_default=False,
        **_START | {"quick": ""},
    ),
    Row(
        "long-prefix",
        "prefix",
        "--length 320000",
        quick="--length 20",
        torch_variant=None,
        turns=1,
        memory="extra_bytes",
        by_default=False,
    ),
    Row(
        "sweep",
        "sweep",
        quick="--largest 1",
        target=1.5,
        memory=None,
        by_default=False,
        seconds=0.06,
        turns=3,
    ),
]


def _pretrained(name, case, **settings):
    """A model on its real weights, which are downloaded on first use."""
    settings = {"target": 1.0, "by_default": False, "seconds": 5, "turns": 5} | settings
    return Row(name, "pretrained", f"--case {case}", "--length 19", "--length 2", **settings)


ROWS += [
    _pretrained("distilgpt2-generate", "generate"),
    _pretrained("distilgpt2-fine-tune", "fine-tune"),
    _pretrained("distilgpt2-launch", "launch", target=0.7, clock="launch", seconds=0, turns=0),
    _pretrained("minilm-embed", "embed"),
    *[
        replace(
            _pretrained(f"resnet18-{case}", case),
            script="resnet18",
            odd="--image 201 --batch 7",
            quick="--image 64 --batch 4",
        )
        for case in ("infer", "fine-tune")
    ],
]


def _compiled(name, target, flags="", peers=_COMPILERS):
    row = next(row for row in ROWS if row.name == name)
    settings = {"compiled": "step", "group": None, "by_default": False, "rounds": 1, "peers": peers}
    settings["cold_cache"] = True  # Every compiler's time to the first fast step includes its work.
    return replace(
        row, name=f"compiled-{name}", flags=f"{row.flags} {flags}", target=target, **settings
    )


ROWS += [
    _compiled("small-ops", 0.005, "--repeats 400"),
    _compiled("ode", 0.005),
    replace(
        _compiled("ode", 0.005, "--sites 64 --length 500", peers=("jax",)), name="compiled-long-ode"
    ),
    _compiled("rows", 0.005, peers=("jax",)),
    _compiled("prefix", 0.02, "--length 16000", peers=("jax",)),
    _compiled("gated-cell", 0.05, "--length 100 --batch 8 --inputs 32 --hidden 32"),
    _compiled("pinn", 0.2),
    _compiled("gpt", 0.7, peers=("jax",)),
    _compiled("llama", 0.7, peers=()),
    *[
        replace(
            row,
            name=f"run-{row.name}",
            compiled="run",
            group="run-compile",
            target=0.9,
            peers=(),
            by_default=False,
        )
        for row in ROWS
        if row.group == "programs"
    ],
]
