"""Functions of a sparse 3 by 4 matrix `s` and a dense one `d`, which a dense `s` would pass too."""

INDICES = [[2, 0, 0, 2, 0], [1, 3, 0, 1, 2]]  # unsorted, with an empty row and a repeated entry
VALUES = [1.5, -2.0, 0.5, 0.25, 3.0]
LAYOUTS = ["sparse_coo", "sparse_csr", "sparse_csc"]

CASES = """
    s @ d.t()
    d @ s.t()
    torch.mm(s, d.t())
    torch.mm(d.t(), s)
    s @ d[0]
    d[:, 0] @ s
    s @ torch.stack([d.t(), d.t() ** 2])
    torch.stack([d, d * d]) @ s.t()
    s @ s.t()
    torch.addmm(d[:, :3], s, d.t(), beta=2, alpha=3)
    torch.nn.functional.linear(s, d, d[:, 0])
    torch.nn.functional.linear(d, s)
    torch.bmm(torch.stack([s, 2 * s]), torch.stack([d.t(), d.t()]))
    s * d
    d[0] * s
    s * d[0, 0]
    s * s
    s * (s.t().t() + d.detach().to_sparse())
    s / 3
    s + s * d
    s - s.sin()
    d + s
    d.sub(s, alpha=2)
    d.clone().add_(s, alpha=3)
    s.clone().mul_(d).add_(s).tanh_()
    -s
    abs(s) ** 1.5
    torch.relu(s)
    s.clamp(-1, 1)
    s.sum()
    s.sum(0)
    s.sum(1, keepdim=True)
    s.norm()
    s.T
    s[2]
    s[2, 1]
    s[:, 1]
    sum(s)
    s.index_select(1, torch.tensor([1, 1, 0]))
    s.unsqueeze(1)
    torch.cat([s, s * d], 1)
    s.to_sparse_csr()
    s.to_sparse_csc().to_sparse()
""".strip().split("\n    ")


def operands(torch):
    values = torch.tensor(VALUES, dtype=torch.float64, requires_grad=True)
    dense = torch.arange(1.0, 13, dtype=torch.float64).sin().view(3, 4).requires_grad_()
    return values, dense


def matrix(torch, values, layout="sparse_coo"):
    coo = torch.sparse_coo_tensor(INDICES, values, (3, 4), check_invariants=True)
    return coo.to_sparse(layout=getattr(torch, layout))


def run(torch, case, s, d):
    return eval(case, {"torch": torch, "s": s, "d": d})
