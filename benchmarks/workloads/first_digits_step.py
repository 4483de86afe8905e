"""Run `examples/digits.py`, and say when its first step ended. The runner knows when it began."""

import json
import runpy
import sys
import time
from pathlib import Path

import harness
import torch

EXAMPLE = Path(__file__).parents[2] / "examples" / "digits.py"


def last_step(optimizer, step=torch.optim.AdamW.step):
    step(optimizer)
    report = {"case": "", "library": torch.__package__, "first_step_at": time.time()}
    gradient = optimizer.param_groups[0]["params"][0].grad
    print(json.dumps(report | {"losses": [float(abs(gradient.numpy()).sum())]}))
    sys.exit()


if __name__ == "__main__":
    options = harness.options()
    # The example's data are float32, whatever `--dtype` says.
    torch.set_default_dtype(torch.float32)
    torch.optim.AdamW.step = last_step
    sys.argv[1:] = ["--seed", str(options.seed)]
    runpy.run_path(str(EXAMPLE), run_name="__main__")
