"""What PyTorch calls the ops of the table, for profiles and for checkpoint policies."""

from __future__ import annotations

import functools
import re

from glassgrad._graph.op import Op

# Most ops have PyTorch's name, or their nodes do. These have neither.
_NAMES = {
    "accumulate": "add_",
    "assign": "copy_",
    "attend": "_scaled_dot_product_flash_attention_for_cpu",
    "attend_backward": "_scaled_dot_product_flash_attention_for_cpu_backward",
    "convert": "_to_copy",
    "convolve_backward": "convolution_backward",
    "dropout_noise": "bernoulli_",
    "filled": "fill_",
    "log_softmax_along": "_log_softmax",
    "matmul": "bmm",
    "new_normal": "normal_",
    "new_uniform": "uniform_",
    "reshaped_copy": "clone",
    "softmax_along": "_softmax",
    "transfer": "_to_copy",
    "way_out": "_local_scalar_dense",
    "zeroed": "threshold_backward",
}


@functools.cache
def aten_name(op: Op) -> str:
    """The name of PyTorch's nearest op, such as `addmm`; else the table's own."""
    if op.name in _NAMES:
        return _NAMES[op.name]
    if op.node_name is None or op.node_name.count("Backward") > 1:
        return re.sub("_(along|over)$", "", op.name)
    stem = re.sub(r"(\d)D", r"\1d", op.node_name.partition("Backward")[0])
    return re.sub("(?<=.)(?=[A-Z])", "_", stem).lower()
