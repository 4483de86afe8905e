"""Training steps of a GPT or a perceptron under `debug.doctor`, and with `--variant alone` without.

With `--dear 1`, each call is a new doctor's first five steps, with its start and its report.
Otherwise it is twenty later steps, so that the doctor's occasional looks count.
"""

import contextlib

import gpt
import harness
import mlp
import torch
import torch.nn.functional as F

from glassgrad import debug

if __name__ == "__main__":
    options = harness.options(["alone"], dear=0, model="gpt", **mlp.SIZES | gpt.SIZES)
    model, x, y = {"gpt": gpt, "mlp": mlp}[options.model].setup(options)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)

    def doctor(is_wanted):
        is_wanted = is_wanted and options.variant != "alone"
        return debug.doctor(quiet=True) if is_wanted else contextlib.nullcontext()

    def steps():
        with doctor(options.dear):
            for _ in range(5 if options.dear else 20):
                optimizer.zero_grad()
                loss = F.cross_entropy(model(x).flatten(0, -2), y.flatten())
                loss.backward()
                optimizer.step()
        return loss

    with doctor(not options.dear):
        harness.measure(steps, options, checked=1)
