"""`jax_peer.py WORKLOAD [FLAGS]`: the same step under `jax.jit`.

It starts from the PyTorch workload's weights and data, so that the losses can be compared.
"""

import importlib
import os
import sys

import harness

# XLA sizes its thread pool by the cores that the process may use.
if hasattr(os, "sched_setaffinity") and "OMP_NUM_THREADS" in os.environ:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(os.environ["OMP_NUM_THREADS"])])

import jax
import jax.numpy as jnp


def linear(weights, name, x):
    return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)


def norm(weights, name, x):
    standard = jax.nn.standardize(x, epsilon=1e-5)
    return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def sequential(weights, activation, x):
    *hidden, last = range(0, len(weights), 2)
    for layer in hidden:
        x = activation(linear(weights, layer, x))
    return linear(weights, last, x)


def cross_entropy(logits, targets):
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), targets[..., None], axis=-1).mean()


def mlp(weights, x, y):
    return cross_entropy(sequential(weights, jax.nn.relu, x), y)


def gpt(weights, ids, targets):
    x = weights["tokens.weight"][ids] + weights["positions.weight"]
    for block in (f"blocks.{index}" for index in range(options.layers)):
        qkv = linear(weights, f"{block}.qkv", norm(weights, f"{block}.norm1", x))
        q, k, v = (part.reshape(*ids.shape, options.heads, -1) for part in jnp.split(qkv, 3, -1))
        mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True)
        x += linear(weights, f"{block}.project", mixed.reshape(x.shape))
        hidden = linear(weights, f"{block}.up", norm(weights, f"{block}.norm2", x))
        x += linear(weights, f"{block}.down", jax.nn.gelu(hidden, approximate=False))
    return cross_entropy(linear(weights, "head", norm(weights, "norm", x)), targets)


def pinn(weights, x, t):
    def solution(x, t):
        return sequential(weights, jnp.tanh, jnp.concatenate([x, t], axis=1))

    slopes = jax.grad(lambda x, t: solution(x, t).sum(), argnums=(0, 1))
    u, (u_x, u_t) = solution(x, t), slopes(x, t)
    u_xx = jax.grad(lambda x: slopes(x, t)[0].sum())(x)
    residual = u_t + u * u_x - workload.VISCOSITY * u_xx
    return (residual**2).mean() + ((u + jnp.sin(jnp.pi * x)) ** 2).mean()


def gated_cell(weights, x, y):
    def cell(h, x):
        x_reset, x_keep, x_new = jnp.split(x @ weights["from_input"] + weights["bias"], 3, 1)
        h_reset, h_keep, h_new = jnp.split(h @ weights["from_state"], 3, 1)
        reset, keep = jax.nn.sigmoid(x_reset + h_reset), jax.nn.sigmoid(x_keep + h_keep)
        h = keep * h + (1 - keep) * jnp.tanh(x_new + reset * h_new)
        return h, h @ weights["readout"]

    _, predictions = jax.lax.scan(cell, jnp.zeros((options.batch, options.hidden)), x)
    return ((predictions - y) ** 2).mean()


def ode(start, forcing):
    def advance(_, x):
        return workload.advance(x, forcing, jnp.roll)

    return 0.5 * (jax.lax.fori_loop(0, options.length, advance, start) ** 2).sum()


def small_ops(x, y):
    def advance(_, z):
        return workload.advance(z, x, y, options.scalars, jnp.tanh)

    return jax.lax.fori_loop(0, options.repeats, advance, x).sum()


def rows(x):
    return jax.lax.scan(lambda h, row: (jnp.tanh(h + row), None), jnp.zeros(x.shape[1]), x)[0].sum()


def prefix(w):
    """Shapes are fixed, so each dot has the full length. What is not yet written is zero."""

    def advance(i, out):
        return out.at[i].set(jnp.tanh(out @ w + 0.1))

    return jax.lax.fori_loop(1, len(w), advance, jnp.zeros(len(w))).sum()


LOSSES = {"mlp": mlp, "gpt": gpt, "pinn": pinn, "gated_cell": gated_cell}
# With no optimizer: the function, and which of its gradients the workload reports.
GRADIENTS = {"ode": (ode, 0), "small_ops": (small_ops, 1), "rows": (rows, 0), "prefix": (prefix, 0)}


def adamw_step(state, *data):
    weights, mean, square, count = state
    loss, grads = jax.value_and_grad(LOSSES[name])(weights, *data)
    count += 1
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, grads)
    square = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, square, grads)

    def update(w, m, s):
        direction = m / (1 - 0.9**count) / (jnp.sqrt(s / (1 - 0.999**count)) + 1e-8)
        return w - 1e-3 * (direction + 0.01 * w)

    return (jax.tree.map(update, weights, mean, square), mean, square, count), loss


def training_step(model, *data):
    data = [jnp.array(tensor.numpy()) for tensor in data]
    weights = {key: jnp.array(value.numpy()) for key, value in model.state_dict().items()}
    state = (weights, *(jax.tree.map(jnp.zeros_like, weights) for _ in range(2)), jnp.array(0))
    compiled = jax.jit(adamw_step, donate_argnums=0)

    def step():
        nonlocal state
        state, loss = jax.block_until_ready(compiled(state, *data))
        return loss

    return step


def gradient_step(*inputs):
    inputs = [jnp.array(tensor.numpy()) for tensor in inputs]
    function, reported = GRADIENTS[name]
    compiled = jax.jit(jax.grad(function, argnums=range(len(inputs))))
    return lambda: jax.block_until_ready(compiled(*inputs))[reported]


if __name__ == "__main__":
    name = sys.argv.pop(1)
    workload = importlib.import_module(name)
    options = harness.options(**workload.SIZES)
    jax.config.update("jax_enable_x64", options.dtype == "float64")
    make_step = training_step if name in LOSSES else gradient_step
    checked = 1 if name in ("rows", "prefix") else 4  # as in the workloads
    harness.measure(make_step(*workload.setup(options)), options, checked=checked)
