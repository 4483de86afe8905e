"""Written by `python -m tools.generate`: every public function."""

from glassgrad._ops.composites import operators as _composites_operators  # noqa: F401
from glassgrad._ops.composites import pickling as _composites_pickling  # noqa: F401
from glassgrad._ops.composites import random as _composites_random  # noqa: F401
from glassgrad._ops.composites.activations import (
    celu,
    celu_,
    log_softmax,
    prelu,
    relu_,
    rrelu,
    rrelu_,
    selu,
    selu_,
    softmax,
    threshold,
    threshold_,
)
from glassgrad._ops.composites.arithmetic import (
    add,
    addcdiv,
    addcmul,
    div,
    result_type,
    rsub,
    sub,
    where,
)
from glassgrad._ops.composites.arithmetic import div as divide
from glassgrad._ops.composites.arithmetic import power as pow
from glassgrad._ops.composites.arithmetic import sub as subtract
from glassgrad._ops.composites.construction import (
    as_tensor,
    empty,
    empty_like,
    from_numpy,
    full,
    full_like,
    ones,
    ones_like,
    tensor,
    zeros,
    zeros_like,
)
from glassgrad._ops.composites.conversion import (
    clone,
    conj,
    is_complex,
    is_floating_point,
    is_tensor,
    numel,
)
from glassgrad._ops.composites.dropout import (
    alpha_dropout,
    dropout,
    feature_alpha_dropout,
    feature_dropout,
)
from glassgrad._ops.composites.embedding import embedding, embedding_renorm_
from glassgrad._ops.composites.generators import (
    get_rng_state,
    initial_seed,
    manual_seed,
    seed,
    set_rng_state,
)
from glassgrad._ops.composites.grid_sampling import grid_sampler, grid_sampler_2d, grid_sampler_3d
from glassgrad._ops.composites.history import detach, detach_, is_inference
from glassgrad._ops.composites.indexing import fill_, index_put, index_put_, zero_
from glassgrad._ops.composites.normalization import (
    batch_norm,
    group_norm,
    instance_norm,
    layer_norm,
    rms_norm,
)
from glassgrad._ops.composites.pieces import chunk, split, split_with_sizes, unbind
from glassgrad._ops.composites.pieces import chunk as unsafe_chunk
from glassgrad._ops.composites.pieces import split as unsafe_split
from glassgrad._ops.composites.pieces import split_with_sizes as unsafe_split_with_sizes
from glassgrad._ops.composites.products import matmul
from glassgrad._ops.composites.sampling import (
    bernoulli,
    multinomial,
    normal,
    poisson,
    rand,
    rand_like,
    randint,
    randint_like,
    randn,
    randn_like,
    randperm,
)
from glassgrad._ops.composites.sums import mean
from glassgrad._ops.composites.sums import total as sum
from glassgrad._ops.composites.views import (
    as_strided,
    diagonal,
    flatten,
    imag,
    narrow,
    permute,
    real,
    reshape,
    select,
    squeeze,
    t,
    transpose,
    unsqueeze,
    view_as_complex,
    view_as_real,
)
from glassgrad._ops.composites.views import transpose as swapaxes
from glassgrad._ops.composites.views import transpose as swapdims
from glassgrad._ops.generated import conversion as _generated_conversion  # noqa: F401
from glassgrad._ops.generated import embedding as _generated_embedding  # noqa: F401
from glassgrad._ops.generated import indexing as _generated_indexing  # noqa: F401
from glassgrad._ops.generated import losses as _generated_losses  # noqa: F401
from glassgrad._ops.generated import normalization as _generated_normalization  # noqa: F401
from glassgrad._ops.generated import resampling as _generated_resampling  # noqa: F401
from glassgrad._ops.generated import softmax as _generated_softmax  # noqa: F401
from glassgrad._ops.generated import sums as _generated_sums  # noqa: F401
from glassgrad._ops.generated import views as _generated_views  # noqa: F401
from glassgrad._ops.generated.activations import hardshrink, relu
from glassgrad._ops.generated.arithmetic import (
    eq,
    exp,
    ge,
    gt,
    le,
    log,
    lt,
    mul,
    ne,
    neg,
    sigmoid,
    sqrt,
    tanh,
    true_divide,
)
from glassgrad._ops.generated.arithmetic import ge as greater_equal
from glassgrad._ops.generated.arithmetic import gt as greater
from glassgrad._ops.generated.arithmetic import le as less_equal
from glassgrad._ops.generated.arithmetic import lt as less
from glassgrad._ops.generated.arithmetic import mul as multiply
from glassgrad._ops.generated.arithmetic import ne as not_equal
from glassgrad._ops.generated.arithmetic import neg as negative
from glassgrad._ops.generated.joins import cat, stack
from glassgrad._ops.generated.joins import cat as concat
from glassgrad._ops.generated.joins import cat as concatenate
from glassgrad._ops.generated.products import addmm, bmm, dot, mm, mv
from glassgrad._ops.generated.shuffles import channel_shuffle, pixel_shuffle, pixel_unshuffle

__all__ = [
    "add",
    "addcdiv",
    "addcmul",
    "addmm",
    "alpha_dropout",
    "as_strided",
    "as_tensor",
    "batch_norm",
    "bernoulli",
    "bmm",
    "cat",
    "celu",
    "celu_",
    "channel_shuffle",
    "chunk",
    "clone",
    "concat",
    "concatenate",
    "conj",
    "detach",
    "detach_",
    "diagonal",
    "div",
    "divide",
    "dot",
    "dropout",
    "embedding",
    "embedding_renorm_",
    "empty",
    "empty_like",
    "eq",
    "exp",
    "feature_alpha_dropout",
    "feature_dropout",
    "fill_",
    "flatten",
    "from_numpy",
    "full",
    "full_like",
    "ge",
    "get_rng_state",
    "greater",
    "greater_equal",
    "grid_sampler",
    "grid_sampler_2d",
    "grid_sampler_3d",
    "group_norm",
    "gt",
    "hardshrink",
    "imag",
    "index_put",
    "index_put_",
    "initial_seed",
    "instance_norm",
    "is_complex",
    "is_floating_point",
    "is_inference",
    "is_tensor",
    "layer_norm",
    "le",
    "less",
    "less_equal",
    "log",
    "log_softmax",
    "lt",
    "manual_seed",
    "matmul",
    "mean",
    "mm",
    "mul",
    "multinomial",
    "multiply",
    "mv",
    "narrow",
    "ne",
    "neg",
    "negative",
    "normal",
    "not_equal",
    "numel",
    "ones",
    "ones_like",
    "permute",
    "pixel_shuffle",
    "pixel_unshuffle",
    "poisson",
    "pow",
    "prelu",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "real",
    "relu",
    "relu_",
    "reshape",
    "result_type",
    "rms_norm",
    "rrelu",
    "rrelu_",
    "rsub",
    "seed",
    "select",
    "selu",
    "selu_",
    "set_rng_state",
    "sigmoid",
    "softmax",
    "split",
    "split_with_sizes",
    "sqrt",
    "squeeze",
    "stack",
    "sub",
    "subtract",
    "sum",
    "swapaxes",
    "swapdims",
    "t",
    "tanh",
    "tensor",
    "threshold",
    "threshold_",
    "transpose",
    "true_divide",
    "unbind",
    "unsafe_chunk",
    "unsafe_split",
    "unsafe_split_with_sizes",
    "unsqueeze",
    "view_as_complex",
    "view_as_real",
    "where",
    "zero_",
    "zeros",
    "zeros_like",
]
