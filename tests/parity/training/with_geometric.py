"""PyTorch Geometric: layers on edge lists and sparse adjacency, and batches of graphs."""

from functools import partial

import torch
import torch_geometric.nn as gnn
from torch_geometric import EdgeIndex, transforms, utils
from torch_geometric.data import Data, HeteroData, InMemoryDataset
from torch_geometric.loader import DataLoader


def graph(nodes=7):
    edges = utils.to_undirected(torch.randint(nodes, (2, 2 * nodes)), num_nodes=nodes)
    edges = utils.remove_self_loops(edges)[0]
    return Data(torch.randn(nodes, 4), edges, y=torch.randint(2, (1,)))


def fit(model, forward):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    for _ in range(3):
        optimizer.zero_grad()
        loss = (forward() - 0.5).square().mean()
        loss.backward()
        optimizer.step()
    return loss, list(model.parameters())


def layer(make, adjacency=lambda edges, size: edges):
    data, model = graph(), make()
    return fit(model, lambda: model(data.x, adjacency(data.edge_index, size=7)))


def batches():
    model = gnn.GCN(4, 8, 2, norm="batch_norm", dropout=0.2, jk="cat")
    loader = DataLoader([graph(size) for size in (4, 5, 6, 7)], batch_size=2, shuffle=True)

    def forward():
        batch = next(iter(loader))
        x = model(batch.x, batch.edge_index)
        return gnn.global_mean_pool(x, batch.batch) + gnn.global_max_pool(x, batch.batch)

    return fit(model, forward), repr(next(iter(loader)).to_data_list())


def stored():
    InMemoryDataset.save([graph(), graph(5)], "graphs.pt")
    dataset = InMemoryDataset()
    dataset.load("graphs.pt")
    return next(iter(DataLoader(dataset.shuffle(), 2, num_workers=1))).to_dict()


def aggregation(make, by_pointer=False):
    x, module = torch.randn(6, 4, requires_grad=True), make()
    groups = {"index": torch.tensor([0, 0, 2, 2, 2, 3])}
    result = module(x, **({"ptr": torch.tensor([0, 2, 2, 5, 6])} if by_pointer else groups))
    return result, torch.autograd.grad(result.square().sum(), x)


def pooling():
    data, pool = graph(), gnn.SAGPooling(4)
    dense = utils.to_dense_adj(data.edge_index, max_num_nodes=7)
    pooled = gnn.dense_mincut_pool(data.x, dense, torch.randn(7, 2))
    return fit(pool, lambda: pool(data.x, data.edge_index)[0]), pooled


def heterogeneous():
    data = HeteroData()
    data["a"].x, data["b"].x = torch.randn(5, 4), torch.randn(5, 3)
    data["a", "to", "b"].edge_index = torch.randint(5, (2, 9))
    data = transforms.ToUndirected()(data)
    model = gnn.HGTConv(-1, 4, data.metadata(), heads=2)
    model(data.x_dict, data.edge_index_dict)
    return fit(model, lambda: model(data.x_dict, data.edge_index_dict)["b"])


def transformed():
    steps = transforms.Compose([
        transforms.AddRandomWalkPE(3), transforms.TwoHop(), transforms.NormalizeFeatures(),
        transforms.RandomNodeSplit(num_val=1, num_test=1), transforms.ToSparseTensor(),
    ])  # fmt: skip
    torch.save(steps(graph()), "graph.pt")
    return {name: value.to_dense() for name, value in torch.load("graph.pt", weights_only=False)}


def autoencoder():
    data, model = graph(), gnn.GAE(gnn.GCNConv(4, 3))
    edges = data.edge_index
    return fit(model, lambda: model.recon_loss(model.encode(data.x, edges), edges))


def explained():
    from torch_geometric.explain import Explainer, GNNExplainer

    data, task = graph(), {"mode": "regression", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(gnn.GCN(4, 4, 2), GNNExplainer(3), "model", task, "attributes", "object")
    return explainer(data.x, data.edge_index, index=1).edge_mask


def sequential():
    return gnn.Sequential("x, e", [(gnn.GCNConv(-1, 3), "x, e -> x"), torch.nn.ReLU(inplace=True)])


def indexed():
    data = graph()
    edges, order = EdgeIndex(data.edge_index, sparse_size=(7, 7)).sort_by("col")
    x, weights = data.x.requires_grad_(), torch.rand(len(order), requires_grad=True)
    products = [
        edges.matmul(x, weights, reduce=how, transpose=True) for how in ("sum", "mean", "amax")
    ]
    products += [edges.flip(0).matmul(x), gnn.GCNConv(4, 3)(x, edges), gnn.SAGEConv(4, 3)(x, edges)]
    grads = torch.autograd.grad(sum(each.square().sum() for each in products), (x, weights))
    moved = edges.clone()
    moved += 2
    torch.save(moved, "edges.pt")
    joined = torch.cat([edges, torch.load("edges.pt", weights_only=False)], 1)
    parts = edges[:, 1:4].tolist(), edges[0].tolist(), edges.to_dense(), edges.get_csr()[0]
    return products, grads, repr(joined), parts, transforms.SIGN(2)(graph()).x2


LAYERS = {
    "gcn": lambda: gnn.GCNConv(4, 3),
    "gat": lambda: gnn.GATConv(4, 3, heads=2, dropout=0.2),
    "gatv2": lambda: gnn.GATv2Conv(4, 3),
    "sage": lambda: gnn.SAGEConv(4, 3),
    "sage_max": lambda: gnn.SAGEConv(4, 3, aggr="max"),
    "gin": lambda: gnn.GINConv(torch.nn.Linear(4, 3), train_eps=True),
    "transformer": lambda: gnn.TransformerConv(4, 3),
    "sgc": lambda: gnn.SGConv(4, 3, K=2),
}
OTHERS = {
    "cheb": lambda: gnn.ChebConv(4, 3, 2),
    "unet": lambda: gnn.GraphUNet(4, 4, 2, 2),
    "gated": lambda: gnn.GatedGraphConv(4, 2),
    "gen": lambda: gnn.GENConv(4, 4, learn_t=True),
    "sequential": sequential,
}
ADJACENCIES = {"csr": utils.to_torch_csr_tensor, "coo": utils.to_torch_coo_tensor}
AGGREGATIONS = "Sum Mean Max Min Softmax Std"
CASES = {
    **{name: partial(layer, make) for name, make in (LAYERS | OTHERS).items()},
    **{f"{n}_{a}": partial(layer, LAYERS[n], ADJACENCIES[a]) for n in LAYERS for a in ADJACENCIES},
    **{
        f"{name}_{by}": partial(aggregation, getattr(gnn, f"{name}Aggregation"), by == "ptr")
        for name in AGGREGATIONS.split()
        for by in ("index", "ptr")
    },
    "median": partial(aggregation, gnn.MedianAggregation),
    "set2set": partial(aggregation, lambda: gnn.Set2Set(4, 2)),
    **{f.__name__: f for f in (batches, pooling, heterogeneous, transformed, autoencoder)},
    "explained": explained,
    "indexed": indexed,
    "stored": stored,
}
