"""Calls on tensors that need no gradient.

A call that writes must bear endless repetition: no value may grow to infinity or shrink to a
subnormal number, on which a processor is slow.
"""

import torch
from torch.distributions import Categorical, Normal, kl_divergence

ELEMENTWISE = {
    "add": lambda x, y: x + y,
    "add-row": lambda x, row: x + row,
    "mul-column": lambda x, column: x * column,
    "sub-outer": lambda column, row: column - row,
    "mul-3d-row": lambda cube, row: cube * row,
    "mul-number": lambda x: 0.5 * x,
    "one-minus": lambda x: 1 - x,
    "div": lambda x, positive: x / positive,
    "square": lambda x: x**2,
    "power": lambda positive: positive**1.5,
    "neg": lambda x: -x,
    "abs": lambda x: x.abs(),
    "exp": lambda x: torch.exp(x),
    "log": lambda positive: torch.log(positive),
    "rsqrt": lambda positive: torch.rsqrt(positive),
    "sin": lambda x: torch.sin(x),
    "tanh": lambda x: torch.tanh(x),
    "sigmoid": lambda x: torch.sigmoid(x),
    "clamp": lambda x: x.clamp(-1, 1),
    "minimum": lambda x, y: torch.min(x, y),
    "lerp": lambda x, y: torch.lerp(x, y, 0.1),
    "add-in-place": lambda x, y: x.add_(y, alpha=0.1),
    "mul-in-place": lambda x, signs: x.mul_(signs),
    "strided-add": lambda x, transposed: x + transposed,
    "strided-exp": lambda transposed: transposed.exp(),
    "strided-difference": lambda x: x[:, 1:] - x[:, :-1],
    "strided-every-other": lambda x, y: x[..., ::2] * y[..., ::2],
    "0d-mul": lambda scalar, other_scalar: scalar * other_scalar,
    "0d-number": lambda scalar: scalar / 3,
    "0d-exp": lambda scalar: scalar.exp(),
    "0d-times-matrix": lambda scalar, x: scalar * x,
    "0d-integer": lambda count: count + 1,
    "0d-condition": lambda scalar: bool(scalar > 0),
    "int-add": lambda ints, other_ints: ints + other_ints,
    "int-floor-divide": lambda ints: ints // 7,
    "int-remainder": lambda ints: ints % 7,
    "int-divide": lambda ints: ints / 255,
    "int-times-float": lambda ints, x: ints * x,
    "int-equal": lambda ints, other_ints: ints == other_ints,
    "float-plus-double": lambda x, double: x + double,
    "bool-greater": lambda x: x > 0,
    "bool-and-not": lambda mask, other_mask: mask & ~other_mask,
    "bool-times-float": lambda x, mask: x * mask,
    "where": lambda mask, x, y: torch.where(mask, x, y),
    "where-number": lambda x: torch.where(x > 0, x, 0.0),
    "masked-fill": lambda x, mask: x.masked_fill(mask, float("-inf")),
    "isnan-any": lambda x: torch.isnan(x).any(),
}

REDUCTIONS = {
    "sum": lambda x: x.sum(),
    "sum-rows": lambda x: x.sum(dim=1),
    "sum-columns": lambda x: x.sum(dim=0),
    "sum-two-dims": lambda cube: cube.sum(dim=(0, 2)),
    "sum-strided": lambda transposed: transposed.sum(-1),
    "sum-bool": lambda mask: mask.sum(),
    "mean": lambda x: x.mean(),
    "mean-keepdim": lambda x: x.mean(-1, keepdim=True),
    "std": lambda samples: samples.std(),
    "var-columns": lambda samples: samples.var(0, unbiased=False),
    "norm": lambda x: x.norm(),
    "norm-rows": lambda x: torch.linalg.norm(x, dim=-1),
    "max": lambda x: x.max(),
    "max-rows": lambda x: x.max(dim=1),
    "amin-columns": lambda x: x.amin(0),
    "all": lambda mask: mask.all(dim=1),
    "logsumexp": lambda x: torch.logsumexp(x, dim=-1),
    "argmax": lambda u: u.argmax(),
    "argmax-rows": lambda x: x.argmax(dim=-1),
    "accuracy": lambda x, labels: (x.argmax(1) == labels).float().mean().item(),
    "topk": lambda distinct, k: distinct.topk(k),
    "sort": lambda distinct: torch.sort(distinct, descending=True),
    "cumsum": lambda x: x.cumsum(-1),
    "cumsum-int": lambda ints: ints.cumsum(0),
    "bincount": lambda ints: torch.bincount(ints.view(-1)),
    "unique": lambda ints: ints.unique(),
    "searchsorted": lambda sorted_row, x: torch.searchsorted(sorted_row, x),
    "allclose": lambda x: torch.allclose(x, x),
}

INDEXING = {
    "row": lambda x, i: x[i],
    "element": lambda x, i, j: x[i, j],
    "column": lambda x, j: x[:, j],
    "slices": lambda x: x[1:, :-1],
    "last-step": lambda cube: cube[:, -1, :],
    "new-axis": lambda x: x[..., None],
    "0d": lambda x, row_id: x[row_id],
    "list": lambda x, row_list: x[row_list],
    "rows": lambda x, row_ids: x[row_ids],
    "columns": lambda x, column_ids: x[:, column_ids],
    "table": lambda row, picks: row[picks],
    "pairs": lambda x, labels: x[torch.arange(len(x)), labels],
    "mask": lambda x, mask: x[mask],
    "row-mask": lambda x, row_mask: x[row_mask],
    "gather": lambda x, labels: x.gather(1, labels.unsqueeze(1)),
    "select": lambda x, row_ids: x.index_select(0, row_ids),
    "nonzero": lambda mask: mask.nonzero(),
}


def assign(x, index, value):
    x[index] = value
    return x


def add_to_interior(x, y):
    x[1:-1, 1:-1] += y[1:-1, 1:-1]
    return x


ASSIGNMENT = {
    "element": lambda x, i, j: assign(x, (i, j), 1.0),
    "element-0d": lambda x, i, j, scalar: assign(x, (i, j), scalar),
    "row": lambda x, i, row: assign(x, i, row),
    "column": lambda x, j, per_row: assign(x, (..., j), per_row),
    "slice": lambda x: assign(x, slice(1, None), 0),
    "interior": add_to_interior,
    "mask": lambda x, mask: assign(x, mask, 0.0),
    "rows": lambda x, order, y: assign(x, order, y),
    "pairs": lambda x, order, labels: assign(x, (order, labels), 1.0),
    "scatter": lambda x, labels: x.scatter_(1, labels[:, None], 1.0),
    "scatter-add": lambda x, picks, y: x.scatter_add_(1, picks, y),
    "index-add": lambda x, row_ids, y: x.index_add_(0, row_ids, y),
    "copy": lambda x, y: x.copy_(y),
    "zero": lambda x: x.zero_(),
}

SHAPES = {
    "view": lambda cube: cube.view(cube.size(0), -1),
    "reshape-copy": lambda transposed: transposed.reshape(-1),
    "flatten": lambda image: torch.flatten(image, 1),
    "transpose": lambda cube: cube.transpose(1, 2),
    "permute-contiguous": lambda image: image.permute(0, 2, 3, 1).contiguous(),
    "unsqueeze": lambda x: x.unsqueeze(0),
    "squeeze": lambda column: column.squeeze(-1),
    "expand": lambda row, rows: row.expand(rows, -1),
    "chunk": lambda x: x.chunk(3, dim=-1),
    "unbind": lambda sequence: sequence.unbind(0),
    "detach": lambda x: x.detach(),
    "clone": lambda x: x.clone(),
    "repeat": lambda row, rows: row.repeat(rows, 1),
    "repeat-interleave": lambda x: x.repeat_interleave(2, dim=0),
    "roll": lambda x: torch.roll(x, 1, dims=-1),
    "flip": lambda x: x.flip(0),
    "tril": lambda x: torch.tril(x),
    "cat-rows": lambda x, y: torch.cat([x, y]),
    "cat-columns": lambda x, column: torch.cat((x, column), dim=1),
    "cat-many": lambda pieces: torch.cat(pieces),
    "stack-last": lambda x, y: torch.stack([x, y], dim=-1),
    "stack-many": lambda pieces: torch.stack(pieces),
    "stack-0d": lambda scalars: torch.stack(scalars),
}

CREATION = {
    "zeros": lambda rows, columns: torch.zeros(rows, columns),
    "ones-like": lambda x: torch.ones_like(x),
    "new-zeros": lambda x: x.new_zeros(x.shape),
    "full": lambda shape: torch.full(shape, 0.5),
    "arange": lambda size: torch.arange(size),
    "linspace": lambda size: torch.linspace(0, 1, size),
    "eye": lambda size: torch.eye(int(size**0.5)),
    "tensor-number": lambda: torch.tensor(0.5),
    "tensor-floats": lambda float_list: torch.tensor(float_list),
    "tensor-ints": lambda row_list: torch.tensor(row_list, dtype=torch.long),
    "tensor-nested": lambda nested_list: torch.tensor(nested_list),
    "tensor-array": lambda double_array: torch.tensor(double_array, dtype=torch.float32),
    "as-tensor": lambda array: torch.as_tensor(array),
    "from-numpy": lambda double_array: torch.from_numpy(double_array).float(),
    "to-numpy": lambda x: x.detach().cpu().numpy(),
    "to-list": lambda x: x.tolist(),
    "to-device": lambda x: x.to("cpu"),
    "to-long": lambda x: x.long(),
    "to-float": lambda mask: mask.float(),
    "item": lambda scalar: scalar.item(),
    "item-element": lambda x, i, j: x[i, j].item(),
}

RANDOM = {
    "rand": lambda shape: torch.rand(shape),
    "rand-one": lambda: torch.rand(1).item(),
    "randn": lambda rows, columns: torch.randn(rows, columns),
    "randn-like": lambda x: torch.randn_like(x),
    "randint": lambda size: torch.randint(0, 1000, (size,)),
    "randperm": lambda size: torch.randperm(size),
    "uniform": lambda x: x.uniform_(-1, 1),
    "bernoulli": lambda soft_targets: torch.bernoulli(soft_targets),
    "multinomial": lambda probabilities: torch.multinomial(probabilities, num_samples=1),
    "categorical-sample": lambda probabilities: Categorical(probabilities).sample(),
    "categorical-log-prob": lambda x, labels: Categorical(logits=x).log_prob(labels),
    "categorical-entropy": lambda x: Categorical(logits=x).entropy(),
    "normal-sample": lambda x, positive: Normal(x, positive).sample(),
    "normal-log-prob": lambda x, positive, y: Normal(x, positive).log_prob(y),
    "normal-kl": lambda x, positive: kl_divergence(Normal(x, positive), Normal(0.0, 1.0)),
}

PRODUCTS = {
    "dot": lambda u, v: torch.dot(u, v),
    "outer": lambda per_row, row: torch.outer(per_row, row),
    "matmul": lambda x, matrix: x @ matrix,
    "matmul-vector": lambda x, row: x @ row,
    "matmul-transposed": lambda x, weight: x @ weight.T,
    "matmul-3d": lambda cube, matrix: cube @ matrix,
    "addmm": lambda offset, x, matrix: torch.addmm(offset, x, matrix),
    "bmm": lambda cube, other_cube: torch.bmm(cube, other_cube),
    "einsum-rows": lambda x, y: torch.einsum("ij,ij->i", x, y),
    "einsum-batch": lambda cube, other_cube: torch.einsum("bij,bjk->bik", cube, other_cube),
    "einsum-scores": lambda heads: torch.einsum("bhqd,bhkd->bhqk", heads, heads),
}


def prefix_dot(history, other_history, lengths):
    i = next(lengths)
    return torch.dot(history[:i], other_history[:i])


def attend(cache, query, lengths):
    keys = cache[: next(lengths)]
    return torch.softmax(keys @ query, dim=0) @ keys


# The shape is another on every call.
CHANGING = {
    "slice": lambda history, lengths: history[: next(lengths)],
    "scale": lambda history, lengths: history[: next(lengths)] * 0.5,
    "add-row": lambda cache, query, lengths: cache[: next(lengths)] + query,
    "tanh": lambda cache, lengths: torch.tanh(cache[: next(lengths)]),
    "mean": lambda cache, lengths: cache[: next(lengths)].mean(0),
    "argmax": lambda history, lengths: history[: next(lengths)].argmax(),
    "dot": prefix_dot,
    "attend": attend,
    "cat": lambda cache, query, lengths: torch.cat([cache[: next(lengths)], query[None]]),
    "assign": lambda cache, query, lengths: assign(cache, slice(next(lengths)), query),
    "zeros": lambda query, lengths: torch.zeros(next(lengths), len(query)),
    "arange": lambda lengths: torch.arange(next(lengths)),
}
