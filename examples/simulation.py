"""Find the constants of a predator-prey system from noisy counts, through its simulation.

    glassgrad run examples/simulation.py

Each step of the optimizer runs 400 midpoint steps in a Python loop, forward and backward.
`torch.compile` replays all of that as one native tape. Use --eager to see it without.
"""

import argparse
import time

import torch

TRUTH = {"births": 1.1, "predation": 0.4, "deaths": 0.4, "growth": 0.1}
DT = 0.025


def simulate(constants, prey, predators, steps):
    births, predation, deaths, growth = constants

    def slope(prey, predators):
        return prey * (births - predation * predators), predators * (growth * prey - deaths)

    counts = []
    for _ in range(steps):
        a, b = slope(prey, predators)
        a, b = slope(prey + DT / 2 * a, predators + DT / 2 * b)
        prey, predators = prey + DT * a, predators + DT * b
        counts += [prey, predators]
    return torch.stack(counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=1000, help="steps of Adam")
    parser.add_argument("--length", type=int, default=400, help="steps of the simulation")
    parser.add_argument("--eager", action="store_true", help="do not compile")
    options = parser.parse_args()
    torch.manual_seed(0)

    starts = 2 + 4 * torch.rand(2, 16)
    exact = simulate(torch.tensor([*TRUTH.values()]), *starts, options.length)
    observed = exact.log() + 0.05 * torch.randn_like(exact)
    logs = torch.full((4,), -1.0, requires_grad=True)
    optimizer = torch.optim.Adam([logs], lr=0.05, betas=(0.9, 0.99))

    @torch.compile(disable=options.eager)
    def step():
        optimizer.zero_grad()
        loss = (simulate(logs.exp(), *starts, options.length).log() - observed).square().mean()
        loss.backward()
        optimizer.step()
        return loss.item()

    for number in range(1, options.steps + 1):
        started = time.perf_counter()
        loss = step()
        if number <= 3 or number % 200 == 0:
            took = 1000 * (time.perf_counter() - started)
            print(f"step {number:3}  loss {loss:.5f}  {took:.1f} ms", flush=True)
    for (name, true), found in zip(TRUTH.items(), logs.exp().tolist()):
        print(f"{name:10} {found:.3f}  (true: {true})")


if __name__ == "__main__":
    main()
