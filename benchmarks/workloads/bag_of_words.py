"""A training step of a classifier that averages word vectors, on padded lists of words."""

import random

import harness
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pad_sequence

SIZES = {
    "vocabulary": range(500, 3001),
    "width": range(16, 65),
    "classes": range(2, 11),
    "batch": range(16, 65),
}


class BagOfWords(nn.Module):
    def __init__(self, options):
        super().__init__()
        self.embed = nn.Embedding(options.vocabulary, options.width, padding_idx=0)
        self.hidden = nn.Linear(options.width, options.width)
        self.dropout = nn.Dropout(0.2)
        self.out = nn.Linear(options.width, options.classes)

    def forward(self, words):
        present = (words != 0).unsqueeze(-1)
        average = (self.embed(words) * present).sum(1) / present.sum(1).clamp(min=1)
        return F.log_softmax(self.out(self.dropout(F.relu(self.hidden(average)))), dim=1)


if __name__ == "__main__":
    options = harness.options(**SIZES)
    chance = random.Random(options.seed)
    known = range(1, options.vocabulary)
    documents = [
        (chance.choices(known, k=int(chance.lognormvariate(2.7, 0.5)) + 1), i % options.classes)
        for i in range(10_000)
    ]
    model = BagOfWords(options)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    accuracies = []

    def step():
        batch = chance.sample(documents, options.batch)
        words = pad_sequence([torch.tensor(words) for words, _ in batch], batch_first=True)
        labels = torch.tensor([label for _, label in batch])
        log_probabilities = model(words)
        loss = F.nll_loss(log_probabilities, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        accuracies.append((log_probabilities.argmax(1) == labels).float().mean().item())
        return loss.item()

    harness.measure(step, options)
