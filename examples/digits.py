"""Train an MLP to read handwritten digits.

    glassgrad run examples/digits.py

This is an ordinary PyTorch script. The data are scikit-learn's 1,797 images of 8x8 pixels.
"""

import argparse

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)

    pixels, labels = load_digits(return_X_y=True)
    digits = TensorDataset(torch.tensor(pixels / 16, dtype=torch.float32), torch.tensor(labels))
    train, test = random_split(digits, [0.8, 0.2])
    loader = DataLoader(train, batch_size=128, shuffle=True)

    model = nn.Sequential(
        nn.Linear(64, 1024),
        nn.ReLU(),
        nn.Dropout(0.1),
        nn.Linear(1024, 512),
        nn.ReLU(),
        nn.Linear(512, 10),
    )
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    criterion = nn.CrossEntropyLoss()

    for epoch in range(1, options.epochs + 1):
        total = 0.0
        for images, targets in loader:
            optimizer.zero_grad()
            loss = criterion(model(images), targets)
            loss.backward()
            optimizer.step()
            total += loss.item() * len(images)
        print(f"epoch {epoch:2}/{options.epochs}  loss {total / len(train):.4f}", flush=True)

    model.eval()
    images, targets = digits[test.indices]
    with torch.no_grad():
        accuracy = (model(images).argmax(dim=1) == targets).float().mean()
    print(f"test accuracy: {accuracy:.3f}")


if __name__ == "__main__":
    main()
