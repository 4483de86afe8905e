"""What every workload shares: its flags, the stopwatch and the report.

A workload is an ordinary PyTorch script. It prints one line of JSON for each case that it times.
With `--turns`, it prints an empty line before each turn, and waits for one in reply.
"""

import argparse
import contextlib
import json
import random
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn


def options(variants=(), seconds=2.0, **sizes):
    """Parse one flag for each of `sizes`, and the common ones. Seed the random stream.

    A size whose default is a range is drawn from that range by the seed.
    """
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    drawn = {name: span for name, span in sizes.items() if isinstance(span, range)}
    for name, default in sizes.items():
        kind = {"type": int} if name in drawn else {"type": type(default), "default": default}
        parser.add_argument(f"--{name.replace('_', '-')}", **kind)
    parser.add_argument("--variant", choices=["plain", *variants], default="plain")
    parser.add_argument("--compile-step", action="store_true", help="compile the whole step")
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=seconds, help="time steps for this long")
    parser.add_argument("--steps", type=int, default=1, help="and at least this many")
    parser.add_argument("--turns", type=int, default=0, help="in so many turns, each on a cue")
    parser.add_argument("--profile", action="store_true", help="run the timed steps in cProfile")
    parsed = parser.parse_args()
    for name, span in drawn.items():
        if getattr(parsed, name) is None:
            setattr(parsed, name, random.Random(f"{parsed.seed} {name}").choice(span))
    parsed.drawn = {name: getattr(parsed, name) for name in drawn}
    torch.set_default_dtype(getattr(torch, parsed.dtype))
    torch.manual_seed(parsed.seed)
    return parsed


def turns(options):
    """Wait for each turn, and yield its length in seconds."""
    for _ in range(options.turns or 1):
        if options.turns:
            print(flush=True)
            sys.stdin.readline()
        yield options.seconds / (options.turns or 1)


@contextlib.contextmanager
def profiler(options):
    """Give a context for the timed steps. With `--profile`, print at the end what ran in it."""
    if not options.profile:
        yield contextlib.nullcontext()
        return
    import cProfile
    import pstats

    profile = cProfile.Profile()
    yield profile
    pstats.Stats(profile, stream=sys.stderr).sort_stats("tottime").print_stats(40)


def compiled(function, options):
    """`function`, through `torch.compile` under `--variant compile`."""
    return torch.compile(function) if options.variant == "compile" else function


def measure(step, options, *, checked=4, case="", batch=tuple):
    """Report the median time of `step`, after `checked` untimed calls whose values are compared.

    Each call gets the arguments that `batch` gives.
    """
    whole = torch.compile(step) if options.compile_step else step
    step = whole if batch is tuple else lambda: whole(*batch())
    before, started = peak_bytes(), time.time()
    losses = [_number(step())]
    first_step_at = time.time()
    losses += [_number(step()) for _ in range(checked - 1)]
    for _ in range(3 - checked if options.compile_step else 0):
        step()
    first_fast_step_at = time.time()
    warm = peak_bytes()
    with profiler(options) as profiled, profiled:
        times = [_median_time(step, seconds, options.steps) for seconds in turns(options)]
    peak = peak_bytes()
    report = {
        "case": case,
        "library": torch.__package__,
        "sizes": options.drawn,
        "turns": times,
        "losses": losses,
        "first_step_at": first_step_at,
        "seconds_to_warm": first_fast_step_at - started,
        "peak_bytes": peak,
        "extra_bytes": peak - before,
        "growth_bytes": peak - warm,
    }
    print(json.dumps(report), flush=True)


def _median_time(step, seconds, steps):
    times = []
    deadline = time.perf_counter() + seconds
    while len(times) < steps or time.perf_counter() < deadline:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def train(model, loss_of, options, *, extra_products=(), passes=1):
    """Measure AdamW steps on `loss_of()`, or with `--variant products` their products alone."""
    if options.variant == "products":
        shapes = [*layer_products(model, loss_of), *extra_products] * passes
        return measure(bare_products(shapes), options)
    tuning = {"fused": True} if options.variant == "tuned" else {}
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, **tuning)

    def step():
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return loss

    measure(step, options)


def layer_products(model, forward):
    """(batch, m, k, n, whether the input needs a gradient) for each linear and convolution call."""
    shapes = []

    def note(layer, inputs, output):
        n, k = layer.weight.flatten(1).shape
        shapes.append((1, output.numel() // n, k, n, inputs[0].requires_grad))

    layers = [layer for layer in model.modules() if isinstance(layer, (nn.Linear, nn.Conv2d))]
    handles = [layer.register_forward_hook(note) for layer in layers]
    forward()
    for handle in handles:
        handle.remove()
    return shapes


def bare_products(shapes, backward=True):
    """A step of nothing but these matrix products, and those of their gradients."""
    pairs = []
    for batch, m, k, n, input_gradient in shapes:
        x, w, grad = (torch.ones(batch, *s).squeeze(0) for s in ((m, k), (n, k), (m, n)))
        pairs.append((x, w.mT))
        if backward:
            pairs += [(grad.mT, x), (grad, w)] if input_gradient else [(grad.mT, x)]

    def step():
        for left, right in pairs:
            left @ right
        return 0.0

    return step


def peak_bytes():
    """The most resident memory that this process has had, or 0 where the system does not say."""
    status = Path("/proc/self/status")
    # On Linux, `getrusage` would start from the size of the parent process.
    if status.exists() and "VmHWM:" in (text := status.read_text()):
        return 1024 * int(text.split("VmHWM:")[1].split()[0])
    if sys.platform == "win32":
        return 0
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _number(value):
    """A number as it is, and the norm of any other array."""
    if not torch.is_tensor(value) and not np.ndim(value):
        return float(value)
    array = value.detach().numpy() if torch.is_tensor(value) else np.asarray(value)
    # Summed by NumPy, in float64 and with no large temporary that would count as memory.
    flat = array.ravel(order="K")
    return float(np.einsum("i,i", flat, flat, dtype="float64")) ** 0.5
