"""Training steps on a GPU, beside PyTorch's: `python benchmarks/gpu.py`."""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
import time

# The first steps capture the model and compile kernels.
WARM_UP = 3


def mlp(torch, nn, batch):
    layers = nn.Linear(784, 2048), nn.ReLU(), nn.Linear(2048, 2048), nn.ReLU(), nn.Linear(2048, 10)
    return nn.Sequential(*layers), torch.randn(16 * batch, 784)


def cnn(torch, nn, batch):
    features = nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)
    head = nn.Flatten(), nn.Linear(9216, 10)
    return nn.Sequential(*features, *head), torch.randn(4 * batch, 1, 28, 28)


def transformer(torch, nn, batch):
    blocks = [nn.TransformerEncoderLayer(256, 4, 1024, 0.0, batch_first=True) for _ in range(4)]
    layers = nn.Embedding(100, 256), *blocks, nn.Flatten(), nn.Linear(128 * 256, 10)
    return nn.Sequential(*layers), torch.randint(100, (batch, 128))


def measure(torch, build, options, compiled):
    torch.manual_seed(0)
    model, inputs = build(torch, torch.nn, options.batch)
    model, inputs, labels = model.cuda(), inputs.cuda(), torch.randint(10, (len(inputs),)).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    model, times = torch.compile(model) if compiled else model, []
    for _ in range(WARM_UP + options.steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return f"{statistics.median(times[WARM_UP:]) * 1e3:.2f} ms (loss {loss.item():.4f})"


def report(options):
    torch = importlib.import_module(options.library)
    if not torch.cuda.is_available():
        return {}
    results = {}
    for build in (mlp, cnn, transformer):
        results[build.__name__] = eager = measure(torch, build, options, False)
        # The target for compiled steps is PyTorch's eager time.
        results[f"{build.__name__}, compiled"] = (
            eager if options.library == "torch" else measure(torch, build, options, True)
        )
    return {"device": torch.cuda.get_device_name()} | results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--library", choices=["glassgrad", "torch"], help="run only this one")
    options = parser.parse_args()
    if options.library:
        return print(json.dumps(report(options)))

    def run(library):
        command = [sys.executable, __file__, *sys.argv[1:], "--library", library]
        return json.loads(subprocess.check_output(command))

    if not (ours := run("glassgrad")):
        return print("Skipped: this needs CuPy and a GPU.")
    theirs = run("torch")
    print("| | glassgrad | PyTorch eager |\n|---|---|---|")
    for name, figure in ours.items():
        print(f"| {name} | {figure} | {theirs.get(name, 'no CUDA')} |")


if __name__ == "__main__":
    main()
