"""Everyday calls, each at several shapes drawn from the seed. `everyday/` lists them."""

import base64
import fnmatch
import functools
import io
import json
import math
import random
import statistics
import sys
import time
import timeit

import harness
import numpy as np
import torch
from everyday import CALLS
from everyday.operands import Operands

# The sizes run from 1 element to 10 to this power.
DECADES = 5
# So many cases share a turn, which then lasts some 50 ms.
GROUP = 20
# The clock is read once for a batch of about this length, since a call can take under 1 us.
BATCH_SECONDS = 2e-4


class Case:
    """One call at one shape."""

    def __init__(self, name, draw, options):
        # Seeded by name, so that a call has the same shapes whichever others are chosen.
        chance = random.Random(f"{options.seed} {name} {draw}")
        # Each draw has its own share of the range, so that every call meets small and large.
        size = options.elements or round(10 ** (DECADES * (draw + chance.random()) / options.draws))
        operands = Operands(size, chance)
        torch.manual_seed(options.seed)
        try:
            self.call = CALLS[name](operands)
            # A second call may take another route than the first, such as a cached one.
            self.results = [array for _ in range(2) for array in arrays_in(self.call())]
        except Exception as error:
            error.add_note(f"in {name}, at {operands.rows} by {operands.columns}")
            raise
        involved = [*filter(torch.is_tensor, operands.made.values()), *self.results]
        largest = max((part.shape for part in involved), key=math.prod)
        self.name = f"{name}/{draw} {'x'.join(map(str, largest)) or '0-d'}"
        self.timer = timeit.Timer(self.call, setup="import gc; gc.enable()")
        self.batch = max(1, int(BATCH_SECONDS / self.timer.timeit(1)))
        self.turns = []

    def take_turn(self, seconds):
        deadline = time.perf_counter() + seconds
        times = [self.timer.timeit(self.batch)]
        while time.perf_counter() < deadline:
            times.append(self.timer.timeit(self.batch))
        self.turns.append(statistics.median(times) / self.batch)
        self.batch = max(1, int(BATCH_SECONDS / self.turns[-1]))

    def report(self):
        packed = io.BytesIO()
        np.savez(packed, *self.results)
        return {
            "case": self.name,
            "library": torch.__package__,
            "turns": self.turns,
            "losses": [],
            "arrays": base64.b64encode(packed.getvalue()).decode(),
        }


def arrays_in(result):
    if torch.is_tensor(result):
        return [result.detach().numpy().copy()]
    if isinstance(result, tuple):
        return [array for part in result for array in arrays_in(part)]
    return [np.array(result)]


def chosen(patterns):
    names = []
    for pattern in patterns.split(","):
        if not (matches := fnmatch.filter(CALLS, pattern)):
            sys.exit(f"no call is named {pattern!r}. The calls are: {', '.join(CALLS)}")
        names += matches
    return list(dict.fromkeys(names))


def main():
    options = harness.options(calls="*", draws=3, elements=0, seconds=0.01)
    makers = [
        functools.partial(Case, name, draw, options)
        for name in chosen(options.calls)
        for draw in range(options.draws)
    ]
    with harness.profiler(options) as profiled:
        for start in range(0, len(makers), GROUP):
            cases = [make() for make in makers[start : start + GROUP]]
            for seconds in harness.turns(options):
                with profiled:
                    for case in cases:
                        case.take_turn(seconds)
            for case in cases:
                if options.turns:
                    print(json.dumps(case.report()), flush=True)
                else:
                    print(f"{case.name:48} {case.turns[0] * 1e6:9.2f} us")


if __name__ == "__main__":
    main()
