"""Train a convolutional network, with batch norm and dropout, on handwritten digits.

glassgrad run examples/cnn.py --workers 2
"""

import argparse

import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 32, 3, padding=1, bias=False),
            nn.BatchNorm2d(32),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 64, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
        )
        self.classifier = nn.Sequential(nn.Flatten(), nn.Dropout(0.25), nn.Linear(64 * 4 * 4, 10))

    def forward(self, images):
        return self.classifier(self.features(images))


@torch.no_grad()
def accuracy(model, dataset):
    model.eval()
    batches = DataLoader(dataset, batch_size=256)
    return sum((model(x).argmax(1) == y).sum().item() for x, y in batches) / len(dataset)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--workers", type=int, default=0, help="processes that load the data")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)

    digits = load_digits()
    images = torch.from_numpy(digits.images).float().div(16).unsqueeze(1)
    train, test = random_split(TensorDataset(images, torch.from_numpy(digits.target)), [0.8, 0.2])
    loader = DataLoader(train, batch_size=64, shuffle=True, num_workers=options.workers)

    model = Net()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, step_size=3, gamma=0.5)

    for epoch in range(1, options.epochs + 1):
        model.train()
        total = 0.0
        for x, y in loader:
            optimizer.zero_grad()
            loss = F.cross_entropy(model(x), y)
            loss.backward()
            optimizer.step()
            total += loss.item() * len(x)
        schedule.step()
        print(f"epoch {epoch}/{options.epochs}  loss {total / len(train):.4f}", flush=True)
    print(f"test accuracy: {accuracy(model, test):.3f}")


if __name__ == "__main__":
    main()
