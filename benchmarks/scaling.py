"""How well DistributedDataParallel scales on this machine: `python benchmarks/scaling.py`.

Each rank has one thread and its own batch, so efficiency is one rank's step time over that of
several. "Unsynchronised" runs the same ranks without exchanging gradients: what it loses is the
machine's doing. The second table is an estimate for a cluster, from the one-process times.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time

import glassgrad as gg
from glassgrad import distributed as dist
from glassgrad import nn

CLUSTERS = (8, 64, 512)
# The bytes a second, and the seconds for one message, of each rank's own link.
NETWORKS = {"10 Gbit/s, 50 µs": (10e9 / 8, 50e-6), "100 Gbit/s, 5 µs": (100e9 / 8, 5e-6)}


def mlp():
    layers = nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 10)
    return nn.Sequential(*layers), gg.randn(256, 784)


def cnn():
    features = nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)
    head = nn.Flatten(), nn.Linear(9216, 128), nn.ReLU(), nn.Linear(128, 10)
    return nn.Sequential(*features, *head), gg.randn(64, 1, 28, 28)


def step_time(model, inputs, steps):
    labels = gg.randint(10, (len(inputs),))
    optimizer = gg.optim.SGD(model.parameters(), lr=1e-4)
    times = []
    for _ in range(3 + steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
        times.append(time.perf_counter() - start)
    slowest = gg.tensor(statistics.median(times[3:]))
    dist.all_reduce(slowest, dist.ReduceOp.MAX)
    return slowest.item()


def measure_as_rank(steps):
    dist.init_process_group()
    gg.set_num_threads(1)
    gg.manual_seed(dist.get_rank())
    results = {}
    for build in (mlp, cnn):
        module, inputs = build()
        model = nn.parallel.DistributedDataParallel(module)
        with model.no_sync():
            alone = step_time(model, inputs, steps)
        results[build.__name__] = {
            "alone": alone,
            "together": step_time(model, inputs, steps),
            "bytes": sum(parameter.nbytes for parameter in model.parameters()),
            "buckets": len(model._reducer._buckets),
        }
    if dist.get_rank() == 0:
        print(json.dumps(results))


def measure(ranks, steps):
    launcher = [sys.executable, "-m", "glassgrad", "run", "--nproc", str(ranks)]
    command = [*launcher, __file__, "--as-rank", "--steps", str(steps)]
    return json.loads(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}))


def estimate(single, ranks, bandwidth, latency):
    """The efficiency if nothing overlaps. `single` is what a job of one rank measured."""
    sent = 2 * single["bytes"] * (ranks - 1) / ranks
    # For each bucket, one sweep checks the call, one sums, and one hands the sums out.
    messages = 3 * single["buckets"] * math.ceil(math.log2(ranks))
    return single["alone"] / (single["together"] + sent / bandwidth + messages * latency)


def report(one, many, ranks):
    print(f"| Model | 1 process | {ranks} ranks | Efficiency | Unsynchronised |")
    print("|---|---|---|---|---|")
    for name, single in one.items():
        base, apart, together = single["alone"], many[name]["alone"], many[name]["together"]
        times = f"{base * 1e3:.1f} ms | {together * 1e3:.1f} ms"
        print(f"| {name} | {times} | {base / together:.0%} | {base / apart:.0%} |")
    print("\n| Model | Gradients | Network |", *(f"{count} ranks |" for count in CLUSTERS))
    print("|---" * (3 + len(CLUSTERS)) + "|")
    for name, single in one.items():
        for network, link in NETWORKS.items():
            cells = (f"{estimate(single, count, *link):.0%} |" for count in CLUSTERS)
            print(f"| {name} | {single['bytes'] / 1e6:.1f} MB | {network} |", *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--as-rank", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_rank:
        return measure_as_rank(options.steps)
    one, many = measure(1, options.steps), measure(options.ranks, options.steps)
    report(one, many, options.ranks)


if __name__ == "__main__":
    main()
