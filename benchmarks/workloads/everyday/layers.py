"""Small layers and losses, with no gradient."""

import torch
import torch.nn.functional as F

LAYERS = {
    "linear": lambda linear, x: linear(x),
    "linear-one-sample": lambda linear, row: linear(row),
    "mlp": lambda mlp, x: mlp(x),
    "embedding": lambda embedding, row_ids: embedding(row_ids),
    "one-hot": lambda labels, columns: F.one_hot(labels, columns),
    "relu": lambda x: F.relu(x),
    "gelu": lambda x: F.gelu(x),
    "silu": lambda x: F.silu(x),
    "softplus": lambda x: F.softplus(x),
    "softmax": lambda x: F.softmax(x, dim=-1),
    "log-softmax": lambda x: F.log_softmax(x, dim=1),
    "dropout": lambda x: F.dropout(x, 0.1),
    "normalize": lambda x: F.normalize(x, dim=-1),
    "layer-norm": lambda layer_norm, x: layer_norm(x),
    "batch-norm-eval": lambda frozen_norm, image: frozen_norm(image),
    "pad": lambda x: F.pad(x, (1, 1)),
    "conv1d": lambda conv1d, signal: conv1d(signal),
    "conv2d": lambda conv2d, image: conv2d(image),
    "max-pool": lambda image: F.max_pool2d(image, 2),
    "avg-pool": lambda image: F.avg_pool2d(image, 2),
    "attention": lambda heads: F.scaled_dot_product_attention(heads, heads, heads, is_causal=True),
    "rnn-cell": lambda rnn_cell, x, hidden: rnn_cell(x, hidden),
    "gru-cell": lambda gru_cell, x, hidden: gru_cell(x, hidden),
    "lstm-cell": lambda lstm_cell, x, hidden, memory: lstm_cell(x, (hidden, memory)),
    "gru": lambda gru, sequence: gru(sequence),
}

LOSSES = {
    "mse-loss": lambda x, y: F.mse_loss(x, y),
    "smooth-l1-loss": lambda x, y: F.smooth_l1_loss(x, y),
    "cross-entropy": lambda x, labels: F.cross_entropy(x, labels),
    "nll-loss": lambda x, labels: F.nll_loss(x, labels),
    "bce": lambda x, soft_targets: F.binary_cross_entropy(torch.sigmoid(x), soft_targets),
    "cosine-similarity": lambda x, y: F.cosine_similarity(x, y),
}
