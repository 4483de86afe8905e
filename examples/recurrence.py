"""Recover the memory kernel of a Volterra recurrence from its response.

    glassgrad run examples/recurrence.py

The state remembers its whole past: x[i] = tanh(drive[i] + sum over j < i of k[i-1-j] * x[j]).
`simulate` fills one buffer from its own contents, as the equation reads. PyTorch refuses that at
backward unless every prefix is cloned (--clone), which takes quadratic memory.
"""

import argparse

import torch


def simulate(kernel, drive, clone=False):
    weights = kernel.flip(0)  # Oldest first, like the states.
    x = torch.zeros_like(drive)
    x[0] = torch.tanh(drive[0])
    for i in range(1, len(drive)):
        past = x[:i].clone() if clone else x[:i]
        x[i] = torch.tanh(drive[i] + torch.dot(weights[-i:], past))
    return x


def damped_wave(parameters, length):
    amplitude, decay, frequency = parameters
    lag = torch.arange(length)
    return amplitude * torch.exp(-decay * lag) * torch.cos(frequency * lag)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--length", type=int, default=200)
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--clone", action="store_true", help="clone each prefix, for PyTorch")
    options = parser.parse_args()
    torch.manual_seed(0)

    truth = torch.tensor([0.3, 0.2, 0.6])
    drive = 0.5 * torch.randn(options.length)
    observed = simulate(damped_wave(truth, options.length), drive)
    observed += 0.01 * torch.randn(options.length)

    guess = torch.tensor([0.1, 0.5, 0.3], requires_grad=True)
    optimizer = torch.optim.Adam([guess], lr=0.01)
    for step in range(1, options.steps + 1):
        optimizer.zero_grad()
        response = simulate(damped_wave(guess, options.length), drive, options.clone)
        loss = (response - observed).square().mean()
        loss.backward()
        optimizer.step()
        if step == 1 or step % 10 == 0:
            print(f"step {step:3}  loss {loss.item():.6f}", flush=True)

    for name, found, true in zip(("amplitude", "decay", "frequency"), guess.tolist(), truth):
        print(f"{name}: {found:.3f} (true value {true:.3f})")


if __name__ == "__main__":
    main()
