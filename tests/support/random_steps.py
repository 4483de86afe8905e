"""The steps of a random program. Each does one thing to some tensors, and to their models."""

import functools

import numpy as np
from support import hyperdual
from support.hyperdual import Variable

import glassgrad as gg
from glassgrad.utils.checkpoint import checkpoint

STEPS = []


def step(weight):
    def register(function):
        STEPS.extend([function] * weight)
        return function

    return register


# Views


@step(3)
def take_slice(program):
    program.keep(*program.sliced(*program.pick(least_dims=1)))


@step(3)
def rearrange(program):
    tensor, model = program.pick(least_dims=1)
    kind = program.choice(["transpose", "reshape", "expand", "diagonal", "unfold", "strided"])
    if kind == "transpose":
        pair = tensor.transpose(0, -1), model.view(lambda places: places.swapaxes(0, -1))
    elif kind == "expand" and tensor.ndim < 3:
        shape = (2, *tensor.shape)
        pair = tensor.expand(shape), model.view(lambda places: np.broadcast_to(places, shape))
        pair = program.sliced(*pair) if program.toss() else pair
    elif kind == "diagonal" and tensor.ndim > 1:
        pair = tensor.diagonal(), model.view(lambda places: places.diagonal())
    elif kind == "unfold" and len(tensor) > 1 and tensor.ndim < 3:
        stride = program.choice([1, 2])
        rows = np.arange(0, len(tensor) - 1, stride)[:, None] + np.arange(2)
        pair = tensor.unfold(0, 2, stride), model.view(lambda p: np.moveaxis(p[rows], 1, -1))
    elif kind == "strided" and tensor.is_contiguous() and tensor.numel() > 3:
        view = tensor.as_strided((2,), (2,), tensor.storage_offset() + 1)
        pair = view, model.view(lambda places: places.reshape(-1)[1:4:2])
    else:
        shape = (2, -1) if tensor.numel() % 2 == 0 and program.toss() else (-1,)
        result, model = tensor.reshape(shape), model.view(lambda places: places.reshape(shape))
        pair = result, model if result._storage is tensor._storage else model.copy()
    program.keep(*pair)


@step(1)
def cut_up(program):
    tensor, model = program.pick(least_dims=1)
    size, unbind = -(-len(tensor) // 2), len(tensor) < 5 and program.toss()
    for i, piece in enumerate(tensor.unbind() if unbind else tensor.split(size)):
        key = i if unbind else slice(size * i, size * (i + 1))
        program.keep(piece, model.view(lambda places, key=key: places[key]))


def _is_pairs(tensor, model):
    """Whether it can be viewed as complex, and its model too."""
    in_pairs = tensor.shape[-1:] == (2,) and (np.diff(model.places) == 1).all()
    even = not any(n % 2 for n in (tensor.storage_offset(), *tensor.stride()[:-1]))
    return in_pairs and even and tensor.stride(-1) == 1


@step(2)
def take_complex_part(program):
    tensor, model = program.pick()
    if program.dtype.is_complex and not model.is_complex and _is_pairs(tensor, model):
        pairs = Variable(model.buffer, model.places[..., 0], is_complex=True)
        program.keep(gg.view_as_complex(tensor), pairs)
    elif not model.is_complex:
        take_slice(program)
    elif tensor.ndim < 3 and program.toss():
        program.keep(gg.view_as_real(tensor), model.as_real())
    elif program.toss():
        program.keep(tensor.imag, model.part(imaginary=True))
    else:
        program.keep(tensor.real, model.part())


@step(1)
def rearrange_in_place(program):
    tensor, model = program.pick(writable=True, least_dims=1)
    if tensor.ndim < 3 and program.toss():
        tensor.unsqueeze_(0)
        changed = model.view(lambda places: places[None])
    else:
        tensor.transpose_(0, -1)
        changed = model.view(lambda places: places.swapaxes(0, -1))
    program.pairs = [(t, changed if t is tensor else m) for t, m in program.pairs]


@step(1)
def detach_a_base(program):
    tensor, model = program.pick()
    base = tensor.clone()
    view, part = program.sliced(base, model.copy()) if base.ndim else (base[...], model.copy())
    base.detach_()
    program.keep(view * 1, part.copy())


# New values


@step(4)
def compute(program):
    name, operands, result = program.formula(program.pick())
    program.keep(getattr(gg, name)(*operands), result)


@step(2)
def combine(program):
    tensor, model = program.pick(least_dims=1)
    kind = program.choice(["mean", "cat", "conj", "detach", "cast", "matmul"])
    if kind == "mean" and program.can_average(model):
        pair = tensor.mean(-1), hyperdual.linear(model, lambda parts: parts.mean(-1))
    elif kind == "cat":
        joined = hyperdual.linear(model, lambda parts: np.concatenate([parts, parts[:, :1]], 1))
        pair = gg.cat([tensor, tensor[:1]]), joined
    elif kind == "conj":
        pair = tensor.conj().clone(), hyperdual.linear(model, np.conj)
    elif kind == "detach":
        pair = tensor.detach() * tensor, hyperdual.mul(hyperdual.scale_derivatives(model, 0), model)
    elif kind == "matmul" and tensor.ndim == 2 and len(tensor) < 300:
        size, product = tensor.shape[1], hyperdual.matmul(model, model.view(np.transpose))
        pair = (tensor / size) @ tensor.T, hyperdual.linear(product, lambda parts: parts / size)
    else:
        wide = gg.complex128 if model.is_complex else gg.float64
        pair = tensor.to(wide).clone().to(tensor.dtype), model.copy()
    if program.is_tame(pair[1]):
        program.keep(*pair)


@step(2)
def gather(program):
    tensor, model = program.pick(least_dims=1)
    dim, index, key = program.along(tensor)
    kind = program.choice(["subscript", "index_select", "gather"])
    if kind == "subscript":
        result = tensor[(*key[:dim], gg.tensor(index))]
    elif kind == "index_select":
        result = tensor.index_select(dim, gg.tensor(index))
    else:
        index, key = program.grid(tensor, dim)
        result = tensor.gather(dim, gg.tensor(index))
    program.keep(result, model.view(lambda places: places[key]).copy())


# Writes


@step(3)
def write_slice(program):
    tensor, model = program.pick(writable=True, least_dims=1)
    key = program.key(tensor.shape)
    region = model.view(lambda places: places[key])
    value, source = program.value_for(region)
    if program.toss() and program.is_tame(product := hyperdual.mul(source, region)):
        value, source = value * tensor[key], product
    tensor[key] = value
    region.write(source)


@step(3)
def update(program):
    tensor, model = program.pick(writable=True)
    kind = program.choice(["fill", "copy", "op", "op", "op"])
    if kind == "fill":
        tensor.fill_(0.5)
        source = Variable.constant(0.5)
    elif kind == "copy":
        value, source = program.value_for(model)
        tensor.copy_(value)
    else:
        name, operands, source = program.formula((tensor, model))
        getattr(tensor, name + "_")(*operands[1:])
    model.write(source)


@step(4)
def write_at_indices(program):
    tensor, model = program.pick(writable=True, least_dims=1)
    dim, positions, key = program.along(tensor)
    name = program.choice(["index_put_", "index_", "index_fill_", "scatter_", "put_"])
    adds = name != "index_fill_" and program.toss()
    if name == "scatter_":
        positions, key = program.grid(tensor, dim)
    elif name == "put_":
        positions = program.arrays.integers(-tensor.numel(), tensor.numel(), len(positions))
        key = np.unravel_index(positions % tensor.numel(), tensor.shape)
    region, index = model.view(lambda places: places[key]), gg.tensor(positions)
    value, source = program.value_for(region, scalar=name == "index_fill_", exact=True)
    if name == "index_put_":
        tensor.index_put_((*[None] * dim, index.sub_(tensor.size(dim))), value, adds)
    elif name == "index_fill_":
        tensor.index_fill_(dim, index, value)
    elif name == "put_":
        tensor.put_(index, value.expand(region.shape), adds)
    else:
        name += {"index_": ("copy_", "add_"), "scatter_": ("", "add_")}[name][adds]
        getattr(tensor, name)(dim, index, value.expand(region.shape))
    index.zero_()
    region.write(source, adds)
    program.is_tame(model)


@step(2)
def write_at_mask(program):
    tensor, model = program.pick(writable=True, least_dims=1)
    shape = [size if program.toss() else 1 for size in tensor.shape]
    chosen = program.arrays.random(shape) < 0.5
    chosen.flat[0] = True
    region = model.view(lambda places: places[np.broadcast_to(chosen, places.shape)])
    kind, mask = program.choice(["fill", "scatter", "subscript"]), gg.tensor(chosen)
    value, source = program.value_for(region, scalar=kind == "fill", exact=True)
    if kind == "fill":
        tensor.masked_fill_(mask, value)
    elif kind == "scatter":
        tensor.masked_scatter_(mask, value.expand(region.shape))
    else:
        tensor[mask.expand(tensor.shape)] = value
    mask.logical_not_()
    region.write(source)


# Hooks


def scribble(grad):
    """A hook that hands on the right gradient, and wrecks the one that it was given."""
    if grad is None:  # an unused piece
        return None
    right = grad.clone()
    if not grad.requires_grad and 0 not in grad.stride():
        grad.mul_(1000)
    return right


def double(grad):
    return None if grad is None else 2 * grad


@step(2)
def add_hook(program):
    tensor, _ = program.pick()
    kind = program.choice(["retain", "node", "tensor", "tensor"])
    if kind == "retain" and tensor.requires_grad:
        tensor.retain_grad()
    elif kind == "node" and tensor.grad_fn is not None:
        tensor.grad_fn.register_hook(lambda to_inputs, _: to_inputs)
    elif tensor.requires_grad:
        tensor.register_hook(scribble)


@step(1)
def share_one_gradient_with_a_hook(program):
    tensor, model = program.pick()
    first, second = tensor * 0.25, tensor * 0.5
    if second.requires_grad:
        second.register_hook(scribble)
    program.keep(first + second, hyperdual.linear(model, lambda parts: 0.75 * parts))


@step(1)
def hook_a_slice_and_write_beside_it(program):
    tensor, model = program.pick(least_dims=1)
    if len(tensor) > 1 and tensor.requires_grad:
        base, copy = tensor.clone(), model.copy()
        rest, last = base[:-1], copy.view(lambda places: places[-1])
        rest.register_hook(double)
        value, source = program.value_for(last)
        base[-1] = value
        last.write(source)
        hooked = hyperdual.scale_derivatives(copy.view(lambda places: places[:-1]), 2)
        if program.is_tame(hooked):
            program.keep(rest * 1, hooked)
        program.keep(base, copy)


# Functions, checkpoints and saved-tensor hooks


class ProductAndSum(gg.autograd.Function):
    @staticmethod
    def forward(ctx, a, b):
        ctx.save_for_backward(a, b)
        return a * b, a + b

    @staticmethod
    def backward(ctx, to_product, to_sum):
        a, b = ctx.saved_tensors
        to_b = to_product * a.conj() + to_sum
        return to_product * b.conj() + to_sum, to_b if b.is_complex() else to_b.real


class HalveInPlace(gg.autograd.Function):
    @staticmethod
    def forward(ctx, a):
        ctx.mark_dirty(a)
        return a.mul_(0.5)

    @staticmethod
    def backward(ctx, grad):
        return grad * 0.5


@step(2)
def apply_function(program):
    if program.toss():
        tensor, model = program.pick(writable=True)
        HalveInPlace.apply(tensor)
        model.write(hyperdual.linear(model, lambda parts: 0.5 * parts))
        return
    a, first = program.pick()
    b, second = program.value_for(first)
    models = hyperdual.mul(first, second), hyperdual.add(first, second)
    for tensor, model in zip(ProductAndSum.apply(a, b), models):
        if program.is_tame(model):
            program.keep(tensor, model)


def product_with_a_write(a, b):
    result = a * b
    result.mul_(0.5)
    return result * a


def under_saved_tensor_hooks(function, *args):
    with gg.autograd.graph.saved_tensors_hooks(lambda t: [t.detach().clone()], lambda p: p[0]):
        return function(*args)


@step(3)
def recompute_or_pack(program):
    a, first = program.pick()
    b, second = program.value_for(first)
    model = hyperdual.mul(hyperdual.mul(first, second), first)
    model = hyperdual.linear(model, lambda parts: 0.5 * parts)
    if not program.is_tame(model):
        return
    reentrant = program.order == 1 and a.requires_grad and program.toss()
    run = functools.partial(checkpoint, use_reentrant=reentrant)
    program.keep(
        program.choice([run, run, under_saved_tensor_hooks])(product_with_a_write, a, b), model
    )
