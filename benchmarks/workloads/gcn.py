"""A training step of a two-layer graph convolution, with the same sparse adjacency on each."""

import harness
import torch
import torch.nn.functional as F
from torch import nn


def normalized_adjacency(nodes, degree):
    ends, loops = torch.randint(nodes, (2, nodes * degree // 2)), torch.arange(nodes).expand(2, -1)
    edges = torch.cat([ends, ends.flip(0), loops], dim=1)
    scale = edges[0].bincount().float().rsqrt()
    weights = scale[edges[0]] * scale[edges[1]]
    return torch.sparse_coo_tensor(edges, weights, (nodes, nodes), check_invariants=True).coalesce()


class Network(nn.Module):
    def __init__(self, options):
        super().__init__()
        self.first = nn.Linear(options.inputs, options.hidden)
        self.second = nn.Linear(options.hidden, options.classes)

    def forward(self, adjacency, features):
        hidden = F.relu(torch.sparse.mm(adjacency, self.first(features)))
        return torch.sparse.mm(adjacency, self.second(hidden))


if __name__ == "__main__":
    options = harness.options(nodes=20_000, degree=10, inputs=128, hidden=64, classes=7, csr=1)
    adjacency = normalized_adjacency(options.nodes, options.degree)
    if options.csr:
        adjacency = adjacency.to_sparse_csr()
    features = torch.randn(options.nodes, options.inputs)
    labels = torch.randint(options.classes, (options.nodes,))
    model = Network(options)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

    def step():
        loss = F.cross_entropy(model(adjacency, features), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    harness.measure(step, options)
