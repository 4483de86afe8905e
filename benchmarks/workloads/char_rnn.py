"""A character model with a hand-written recurrent cell: a training step, then a short sample."""

import harness
import torch
import torch.nn.functional as F
from torch import nn

SIZES = {
    "alphabet": range(27, 97),
    "embedding": range(16, 65),
    "hidden": range(48, 161),
    "length": range(16, 41),
    "batch": range(8, 49),
}


class CharRNN(nn.Module):
    def __init__(self, options):
        super().__init__()
        self.embed = nn.Embedding(options.alphabet, options.embedding)
        self.start = nn.Parameter(torch.zeros(1, options.hidden))
        self.mix = nn.Linear(options.embedding + options.hidden, options.hidden)
        self.head = nn.Linear(options.hidden, options.alphabet)

    def cell(self, x, h):
        return torch.tanh(self.mix(torch.cat([x, h], dim=1)))

    def forward(self, ids):
        embedded = self.embed(ids)
        h = self.start.expand(len(ids), -1)
        states = []
        for t in range(ids.size(1)):
            h = self.cell(embedded[:, t, :], h)
            states.append(h)
        return self.head(torch.stack(states, dim=1))

    @torch.no_grad()
    def sample(self, count):
        letters, h = [0], self.start
        for _ in range(count):
            h = self.cell(self.embed(torch.tensor([letters[-1]])), h)
            probabilities = F.softmax(self.head(h) / 0.8, dim=-1)
            letters.append(torch.multinomial(probabilities, 1).item())
        return letters


if __name__ == "__main__":
    options = harness.options(**SIZES)
    model = CharRNN(options)
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)
    text = torch.randint(options.alphabet, (100_000,))

    def step():
        starts = torch.randint(len(text) - options.length, (options.batch, 1))
        window = text[starts + torch.arange(options.length + 1)]
        logits = model(window[:, :-1])
        loss = F.cross_entropy(logits.view(-1, options.alphabet), window[:, 1:].reshape(-1))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimizer.step()
        model.sample(8)
        return loss.item()

    harness.measure(step, options)
