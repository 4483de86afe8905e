"""Small training scripts for the doctor, run in this process."""

import runpy
import textwrap
import warnings

from glassgrad import debug

HEAD = """
import copy
import numpy as np
import glassgrad as torch
import glassgrad.nn.functional as F
from glassgrad import nn
from glassgrad.optim import SGD, Adam, lr_scheduler

torch.manual_seed(0)
X = torch.randn(48, 6)
T = X[:, 0] - X[:, 1] * X[:, 2]
Y = X[:, :3].argmax(1)

def mlp(out=3, act=nn.ReLU, *more):
    return nn.Sequential(nn.Linear(6, 20), act(), *more, nn.Linear(20, out))

class Net(nn.Module):
    def __init__(self, middle):
        super().__init__()
        self.body, self.head, self.middle = nn.Linear(6, 20), nn.Linear(20, 3), middle
    def forward(self, x):
        return self.head(self.middle(self.body(x)))

def fit(model, loss_of=None, opt=None, steps=8, after=lambda step: None):
    opt = opt or Adam(model.parameters(), 0.01)
    for step in range(steps):
        loss = loss_of(step) if loss_of else F.cross_entropy(model(X), Y)
        opt.zero_grad()
        loss.backward()
        opt.step()
        after(step)
"""


def written(folder, body):
    path = folder / "train.py"
    path.write_text(HEAD + textwrap.dedent(body), "utf-8")
    return path


def examined(folder, body, **options):
    """The doctor that has watched `HEAD` and then `body`."""
    path = written(folder, body)
    with warnings.catch_warnings(action="ignore"), debug.doctor(quiet=True, **options) as doctor:
        runpy.run_path(str(path))
    assert "it met" not in str(doctor), str(doctor)
    return doctor
