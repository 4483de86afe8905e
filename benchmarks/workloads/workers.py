"""A short epoch through a `DataLoader`, whose workers start anew each time."""

import harness
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset


class NoisyImages(Dataset):
    def __init__(self, count):
        # Arrays, as from files: the workers are then the first to run a large kernel.
        self.images = np.random.default_rng(0).integers(256, size=(count, 3, 96, 96), dtype="uint8")

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        image = (torch.from_numpy(self.images[index]) / 255 - 0.5) / 0.25
        if torch.rand(1) < 0.5:
            image = image.flip(-1)
        return image + 0.1 * torch.randn_like(image), index % 10


if __name__ == "__main__":
    options = harness.options(samples=32, batch=8, workers=2)
    images = NoisyImages(options.samples)
    loader = DataLoader(images, options.batch, shuffle=True, num_workers=options.workers)

    def epoch():
        return sum(x[0, 0, 0].abs().sum().item() + labels[0].item() for x, labels in loader)

    harness.measure(epoch, options, checked=2)
