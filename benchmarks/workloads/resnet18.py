"""timm's resnet18 on its real weights, which are downloaded on first use."""

import importlib.util
from pathlib import Path

import harness
import torch
import torch.nn.functional as F

# PyPI's torchvision is linked against CUDA. Beside a CPU PyTorch, only its Python part loads.
try:
    folder = Path(importlib.util.find_spec("torchvision").origin).parent
    torch.ops.load_library(next(folder.glob("_C.*")))
except OSError:
    for name in ("nms", "qnms"):
        torch.library.define(f"torchvision::{name}", "(Tensor a, Tensor b, float c) -> Tensor")

import timm

if __name__ == "__main__":
    options = harness.options(case="infer", image=224, batch=8)
    classes = 1000 if options.case == "infer" else 10
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=classes)
    model.to(torch.get_default_dtype())
    x = torch.randn(options.batch, 3, options.image, options.image)
    y = torch.randint(classes, (options.batch,))
    if options.case == "infer":
        model.eval()
        with torch.inference_mode():
            harness.measure(lambda: model(x), options, checked=2)
    else:
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)

        def step():
            optimizer.zero_grad()
            loss = F.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
            return loss

        harness.measure(step, options)
