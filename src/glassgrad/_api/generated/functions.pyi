"""Written by `python -m tools.generate`: the types of the public functions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from glassgrad._functions.creation.filled import (
    empty_like,
    empty_strided,
    full_like,
    ones_like,
    scalar_tensor,
    zeros_like,
)
from glassgrad._functions.creation.from_data import as_tensor, from_numpy, tensor
from glassgrad._functions.creation.legacy import (
    BFloat16Tensor,
    BoolTensor,
    ByteTensor,
    CharTensor,
    DoubleTensor,
    FloatTensor,
    HalfTensor,
    IntTensor,
    LongTensor,
    ShortTensor,
    set_default_tensor_type,
    typename,
)
from glassgrad._functions.creation.placement import get_default_device, set_default_device
from glassgrad._functions.creation.ranges import tril_indices, triu_indices
from glassgrad._functions.creation.windows import (
    bartlett_window,
    blackman_window,
    hamming_window,
    hann_window,
    kaiser_window,
)
from glassgrad._functions.indexing.gathering import (
    index_fill,
    masked_scatter,
    put,
    repeat_interleave,
)
from glassgrad._functions.indexing.subscripts import fill_, index_put, index_put_, zero_
from glassgrad._functions.linalg.systems import det, logdet, matrix_exp, pinverse
from glassgrad._functions.math.arithmetic import result_type, rsub
from glassgrad._functions.math.calculus import (
    corrcoef,
    cov,
    cumulative_trapezoid,
    gradient,
    trapezoid,
)
from glassgrad._functions.math.calculus import trapezoid as trapz
from glassgrad._functions.math.complex import (
    adjoint,
    conj,
    imag,
    is_conj,
    real,
    resolve_conj,
    view_as_complex,
    view_as_real,
)
from glassgrad._functions.math.complex import is_conj as is_neg
from glassgrad._functions.math.complex import resolve_conj as resolve_neg
from glassgrad._functions.math.contractions import einsum
from glassgrad._functions.math.distances import (
    cdist,
    cosine_similarity,
    dist,
    pairwise_distance,
    pdist,
)
from glassgrad._functions.math.elementwise import (
    allclose,
    equal,
    fill,
    isclose,
    masked_fill,
    positive,
)
from glassgrad._functions.math.limits import finfo, iinfo
from glassgrad._functions.math.products import vander
from glassgrad._functions.math.reductions import count_nonzero, std_mean, var_mean
from glassgrad._functions.math.searching import (
    bincount,
    histogramdd,
    unique,
    unique_consecutive,
    unravel_index,
)
from glassgrad._functions.math.spectrograms import istft, stft
from glassgrad._functions.nn.activations import (
    celu,
    celu_,
    prelu,
    relu_,
    rrelu,
    rrelu_,
    selu,
    selu_,
    threshold,
    threshold_,
)
from glassgrad._functions.nn.convolution import (
    conv1d,
    conv2d,
    conv3d,
    conv_tbc,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
    convolution,
)
from glassgrad._functions.nn.dropout import (
    alpha_dropout,
    dropout,
    feature_alpha_dropout,
    feature_dropout,
)
from glassgrad._functions.nn.embedding import embedding, embedding_renorm_
from glassgrad._functions.nn.grid_sampling import grid_sampler, grid_sampler_2d, grid_sampler_3d
from glassgrad._functions.nn.normalization import (
    batch_norm,
    group_norm,
    instance_norm,
    layer_norm,
    rms_norm,
)
from glassgrad._functions.nn.pooling import (
    adaptive_avg_pool1d,
    avg_pool1d,
    max_pool1d,
    max_pool2d,
    max_pool3d,
)
from glassgrad._functions.random.generators import (
    get_rng_state,
    initial_seed,
    manual_seed,
    seed,
    set_rng_state,
)
from glassgrad._functions.random.sampling import (
    binomial,
    poisson,
    rand,
    rand_like,
    randint,
    randint_like,
    randn,
    randn_like,
    randperm,
)
from glassgrad._functions.shapes.combining import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    broadcast_shapes,
    broadcast_tensors,
    broadcast_to,
    cartesian_prod,
    combinations,
    meshgrid,
)
from glassgrad._functions.shapes.pieces import (
    chunk,
    dsplit,
    hsplit,
    split,
    split_with_sizes,
    tensor_split,
    unbind,
    unsafe_chunk,
    unsafe_split,
    unsafe_split_with_sizes,
    vsplit,
)
from glassgrad._functions.shapes.rearranging import (
    block_diag,
    constant_pad_nd,
    diag_embed,
    diagflat,
    flip,
    fliplr,
    flipud,
    roll,
    rot90,
    tile,
    trace,
)
from glassgrad._functions.shapes.views import (
    as_strided,
    diagonal,
    flatten,
    movedim,
    narrow,
    permute,
    ravel,
    reshape,
    select,
    squeeze,
    t,
    transpose,
    unflatten,
    unsqueeze,
)
from glassgrad._functions.shapes.views import movedim as moveaxis
from glassgrad._functions.shapes.views import transpose as swapaxes
from glassgrad._functions.shapes.views import transpose as swapdims
from glassgrad._table.generated.activations import hardshrink, relu
from glassgrad._table.generated.arithmetic import (
    exp,
    log,
    mul,
    neg,
    sigmoid,
    sqrt,
    tanh,
    true_divide,
)
from glassgrad._table.generated.arithmetic import mul as multiply
from glassgrad._table.generated.arithmetic import neg as negative
from glassgrad._table.generated.choices import (
    clamp_max,
    clamp_min,
    fmax,
    fmin,
    heaviside,
    lerp,
    maximum,
    minimum,
)
from glassgrad._table.generated.exponentials import (
    exp2,
    expm1,
    ldexp,
    log1p,
    log2,
    log10,
    logaddexp,
    logaddexp2,
    logit,
    reciprocal,
    rsqrt,
    xlogy,
)
from glassgrad._table.generated.gamma import digamma, erf, erfc, erfinv, i0, igamma, igammac, lgamma
from glassgrad._table.generated.joins import cat, stack
from glassgrad._table.generated.joins import cat as concat
from glassgrad._table.generated.joins import cat as concatenate
from glassgrad._table.generated.logic import (
    bitwise_and,
    bitwise_left_shift,
    bitwise_not,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    eq,
    ge,
    gt,
    isfinite,
    isinf,
    isnan,
    isneginf,
    isposinf,
    isreal,
    le,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    lt,
    ne,
    signbit,
)
from glassgrad._table.generated.logic import ge as greater_equal
from glassgrad._table.generated.logic import gt as greater
from glassgrad._table.generated.logic import le as less_equal
from glassgrad._table.generated.logic import lt as less
from glassgrad._table.generated.logic import ne as not_equal
from glassgrad._table.generated.magnitudes import abs, angle, sgn
from glassgrad._table.generated.magnitudes import abs as absolute
from glassgrad._table.generated.products import bmm, dot, mm, mv
from glassgrad._table.generated.rearranging import tril, triu
from glassgrad._table.generated.rounding import (
    ceil,
    copysign,
    floor,
    floor_divide,
    fmod,
    frac,
    gcd,
    lcm,
    remainder,
    round,
    sign,
    trunc,
)
from glassgrad._table.generated.rounding import trunc as fix
from glassgrad._table.generated.searching import argwhere
from glassgrad._table.generated.shuffles import channel_shuffle, pixel_shuffle, pixel_unshuffle
from glassgrad._table.generated.trigonometry import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
    deg2rad,
    hypot,
    rad2deg,
    sin,
    sinc,
    sinh,
    tan,
)
from glassgrad._table.generated.trigonometry import acos as arccos
from glassgrad._table.generated.trigonometry import acosh as arccosh
from glassgrad._table.generated.trigonometry import asin as arcsin
from glassgrad._table.generated.trigonometry import asinh as arcsinh
from glassgrad._table.generated.trigonometry import atan as arctan
from glassgrad._table.generated.trigonometry import atan2 as arctan2
from glassgrad._table.generated.trigonometry import atanh as arctanh
from glassgrad._tensor.conversion import clone
from glassgrad._tensor.dlpack import from_dlpack
from glassgrad._tensor.history import detach, detach_, is_inference
from glassgrad._tensor.memory import UntypedStorage, asarray, from_file, frombuffer, is_storage
from glassgrad._tensor.printing import set_printoptions
from glassgrad._tensor.properties import (
    get_device,
    is_complex,
    is_floating_point,
    is_nonzero,
    is_same_size,
    is_signed,
    is_tensor,
    numel,
)
from glassgrad._tensor.relayout import as_strided_, resize_as_

if TYPE_CHECKING:
    from glassgrad._core import dtypes
    from glassgrad._core.devices import DeviceLike
    from glassgrad._core.tensor import Tensor
    from glassgrad._core.types import Dims, Number, Sizes
    from glassgrad._functions.creation.placement import DtypeLike, Placement
    from glassgrad._functions.linalg.factors import _Geqrf, _LegacyQr, _LuUnpack
    from glassgrad._functions.linalg.spectra import _LegacySvd
    from glassgrad._functions.linalg.systems import _Slogdet, _TriangularSolve
    from glassgrad._functions.math.arithmetic import Operand
    from glassgrad._functions.math.elementwise import _Frexp
    from glassgrad._functions.math.reductions import _Extremes
    from glassgrad._functions.math.searching import _Histogram
    from glassgrad._functions.random.generators import Generator
    from glassgrad._functions.returns import Ranked
__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
    "UntypedStorage",
    "_foreach_abs",
    "_foreach_abs_",
    "_foreach_acos",
    "_foreach_acos_",
    "_foreach_add",
    "_foreach_add_",
    "_foreach_addcdiv",
    "_foreach_addcdiv_",
    "_foreach_addcmul",
    "_foreach_addcmul_",
    "_foreach_asin",
    "_foreach_asin_",
    "_foreach_atan",
    "_foreach_atan_",
    "_foreach_ceil",
    "_foreach_ceil_",
    "_foreach_clamp_max",
    "_foreach_clamp_max_",
    "_foreach_clamp_min",
    "_foreach_clamp_min_",
    "_foreach_clone",
    "_foreach_copy_",
    "_foreach_cos",
    "_foreach_cos_",
    "_foreach_cosh",
    "_foreach_cosh_",
    "_foreach_div",
    "_foreach_div_",
    "_foreach_erf",
    "_foreach_erf_",
    "_foreach_erfc",
    "_foreach_erfc_",
    "_foreach_exp",
    "_foreach_exp_",
    "_foreach_expm1",
    "_foreach_expm1_",
    "_foreach_floor",
    "_foreach_floor_",
    "_foreach_frac",
    "_foreach_frac_",
    "_foreach_lerp",
    "_foreach_lerp_",
    "_foreach_lgamma",
    "_foreach_lgamma_",
    "_foreach_log",
    "_foreach_log10",
    "_foreach_log10_",
    "_foreach_log1p",
    "_foreach_log1p_",
    "_foreach_log2",
    "_foreach_log2_",
    "_foreach_log_",
    "_foreach_max",
    "_foreach_maximum",
    "_foreach_maximum_",
    "_foreach_minimum",
    "_foreach_minimum_",
    "_foreach_mul",
    "_foreach_mul_",
    "_foreach_neg",
    "_foreach_neg_",
    "_foreach_norm",
    "_foreach_pow",
    "_foreach_pow_",
    "_foreach_reciprocal",
    "_foreach_reciprocal_",
    "_foreach_round",
    "_foreach_round_",
    "_foreach_rsqrt",
    "_foreach_rsqrt_",
    "_foreach_sigmoid",
    "_foreach_sigmoid_",
    "_foreach_sign",
    "_foreach_sign_",
    "_foreach_sin",
    "_foreach_sin_",
    "_foreach_sinh",
    "_foreach_sinh_",
    "_foreach_sqrt",
    "_foreach_sqrt_",
    "_foreach_sub",
    "_foreach_sub_",
    "_foreach_tan",
    "_foreach_tan_",
    "_foreach_tanh",
    "_foreach_tanh_",
    "_foreach_trunc",
    "_foreach_trunc_",
    "_foreach_zero_",
    "abs",
    "abs_",
    "absolute",
    "acos",
    "acos_",
    "acosh",
    "acosh_",
    "adaptive_avg_pool1d",
    "add",
    "addbmm",
    "addcdiv",
    "addcmul",
    "addmm",
    "addmv",
    "addmv_",
    "addr",
    "adjoint",
    "alias_copy",
    "all",
    "allclose",
    "alpha_dropout",
    "amax",
    "amin",
    "aminmax",
    "angle",
    "any",
    "arange",
    "arccos",
    "arccos_",
    "arccosh",
    "arccosh_",
    "arcsin",
    "arcsin_",
    "arcsinh",
    "arcsinh_",
    "arctan",
    "arctan2",
    "arctan_",
    "arctanh",
    "arctanh_",
    "argmax",
    "argmin",
    "argsort",
    "argwhere",
    "as_strided",
    "as_strided_",
    "as_strided_copy",
    "as_tensor",
    "asarray",
    "asin",
    "asin_",
    "asinh",
    "asinh_",
    "atan",
    "atan2",
    "atan_",
    "atanh",
    "atanh_",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "avg_pool1d",
    "baddbmm",
    "bartlett_window",
    "batch_norm",
    "bernoulli",
    "bincount",
    "binomial",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "blackman_window",
    "block_diag",
    "bmm",
    "broadcast_shapes",
    "broadcast_tensors",
    "broadcast_to",
    "bucketize",
    "cartesian_prod",
    "cat",
    "cdist",
    "ceil",
    "ceil_",
    "celu",
    "celu_",
    "chain_matmul",
    "channel_shuffle",
    "cholesky",
    "cholesky_inverse",
    "cholesky_solve",
    "chunk",
    "clamp",
    "clamp_",
    "clamp_max",
    "clamp_max_",
    "clamp_min",
    "clamp_min_",
    "clip",
    "clip_",
    "clone",
    "column_stack",
    "combinations",
    "complex",
    "concat",
    "concatenate",
    "conj",
    "conj_physical",
    "conj_physical_",
    "constant_pad_nd",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_tbc",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "convolution",
    "copysign",
    "corrcoef",
    "cos",
    "cos_",
    "cosh",
    "cosh_",
    "cosine_similarity",
    "count_nonzero",
    "cov",
    "cross",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "cumulative_trapezoid",
    "deg2rad",
    "deg2rad_",
    "det",
    "detach",
    "detach_",
    "detach_copy",
    "diag",
    "diag_embed",
    "diagflat",
    "diagonal",
    "diagonal_copy",
    "diagonal_scatter",
    "diff",
    "digamma",
    "dist",
    "div",
    "divide",
    "dot",
    "dropout",
    "dsplit",
    "dstack",
    "einsum",
    "embedding",
    "embedding_renorm_",
    "empty",
    "empty_like",
    "empty_strided",
    "eq",
    "equal",
    "erf",
    "erf_",
    "erfc",
    "erfc_",
    "erfinv",
    "exp",
    "exp2",
    "exp2_",
    "exp_",
    "expand_copy",
    "expm1",
    "expm1_",
    "eye",
    "feature_alpha_dropout",
    "feature_dropout",
    "fill",
    "fill_",
    "finfo",
    "fix",
    "fix_",
    "flatten",
    "flip",
    "fliplr",
    "flipud",
    "float_power",
    "floor",
    "floor_",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frac",
    "frac_",
    "frexp",
    "from_dlpack",
    "from_file",
    "from_numpy",
    "frombuffer",
    "full",
    "full_like",
    "gather",
    "gcd",
    "gcd_",
    "ge",
    "geqrf",
    "ger",
    "get_default_device",
    "get_device",
    "get_rng_state",
    "gradient",
    "greater",
    "greater_equal",
    "grid_sampler",
    "grid_sampler_2d",
    "grid_sampler_3d",
    "group_norm",
    "gt",
    "hamming_window",
    "hann_window",
    "hardshrink",
    "heaviside",
    "histc",
    "histogram",
    "histogramdd",
    "hsplit",
    "hstack",
    "hypot",
    "i0",
    "i0_",
    "igamma",
    "igammac",
    "iinfo",
    "imag",
    "index_add",
    "index_copy",
    "index_fill",
    "index_put",
    "index_put_",
    "index_reduce",
    "index_select",
    "initial_seed",
    "inner",
    "instance_norm",
    "inverse",
    "is_complex",
    "is_conj",
    "is_floating_point",
    "is_inference",
    "is_neg",
    "is_nonzero",
    "is_same_size",
    "is_signed",
    "is_storage",
    "is_tensor",
    "isclose",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "istft",
    "kaiser_window",
    "kron",
    "kthvalue",
    "layer_norm",
    "lcm",
    "lcm_",
    "ldexp",
    "ldexp_",
    "le",
    "lerp",
    "less",
    "less_equal",
    "lgamma",
    "linspace",
    "log",
    "log10",
    "log10_",
    "log1p",
    "log1p_",
    "log2",
    "log2_",
    "log_",
    "log_softmax",
    "logaddexp",
    "logaddexp2",
    "logcumsumexp",
    "logdet",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logit",
    "logit_",
    "logspace",
    "logsumexp",
    "lt",
    "lu",
    "lu_solve",
    "lu_unpack",
    "manual_seed",
    "masked_fill",
    "masked_scatter",
    "masked_select",
    "matmul",
    "matrix_exp",
    "matrix_power",
    "max",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "maximum",
    "mean",
    "median",
    "meshgrid",
    "min",
    "minimum",
    "mm",
    "mode",
    "moveaxis",
    "movedim",
    "msort",
    "mul",
    "multinomial",
    "multiply",
    "mv",
    "mvlgamma",
    "nan_to_num",
    "nan_to_num_",
    "nanmean",
    "nanmedian",
    "nanquantile",
    "nansum",
    "narrow",
    "narrow_copy",
    "ne",
    "neg",
    "neg_",
    "negative",
    "negative_",
    "nextafter",
    "nonzero",
    "nonzero_static",
    "norm",
    "normal",
    "not_equal",
    "numel",
    "ones",
    "ones_like",
    "orgqr",
    "ormqr",
    "outer",
    "pairwise_distance",
    "pdist",
    "permute",
    "permute_copy",
    "pinverse",
    "pixel_shuffle",
    "pixel_unshuffle",
    "poisson",
    "polar",
    "polygamma",
    "positive",
    "pow",
    "prelu",
    "prod",
    "put",
    "qr",
    "quantile",
    "rad2deg",
    "rad2deg_",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "range",
    "ravel",
    "real",
    "reciprocal",
    "reciprocal_",
    "relu",
    "relu_",
    "remainder",
    "renorm",
    "repeat_interleave",
    "reshape",
    "resize_as_",
    "resolve_conj",
    "resolve_neg",
    "result_type",
    "rms_norm",
    "roll",
    "rot90",
    "round",
    "round_",
    "row_stack",
    "rrelu",
    "rrelu_",
    "rsqrt",
    "rsqrt_",
    "rsub",
    "scalar_tensor",
    "scatter",
    "scatter_add",
    "scatter_reduce",
    "searchsorted",
    "seed",
    "select",
    "select_copy",
    "select_scatter",
    "selu",
    "selu_",
    "set_default_device",
    "set_default_tensor_type",
    "set_printoptions",
    "set_rng_state",
    "sgn",
    "sigmoid",
    "sigmoid_",
    "sign",
    "signbit",
    "sin",
    "sin_",
    "sinc",
    "sinc_",
    "sinh",
    "sinh_",
    "slice_copy",
    "slice_scatter",
    "slogdet",
    "softmax",
    "sort",
    "split",
    "split_copy",
    "split_with_sizes",
    "split_with_sizes_copy",
    "sqrt",
    "sqrt_",
    "square",
    "square_",
    "squeeze",
    "squeeze_copy",
    "stack",
    "std",
    "std_mean",
    "stft",
    "sub",
    "subtract",
    "sum",
    "svd",
    "swapaxes",
    "swapdims",
    "t",
    "t_copy",
    "take",
    "take_along_dim",
    "tan",
    "tan_",
    "tanh",
    "tanh_",
    "tensor",
    "tensor_split",
    "tensordot",
    "threshold",
    "threshold_",
    "tile",
    "topk",
    "trace",
    "transpose",
    "transpose_copy",
    "trapezoid",
    "trapz",
    "triangular_solve",
    "tril",
    "tril_indices",
    "triu",
    "triu_indices",
    "true_divide",
    "trunc",
    "trunc_",
    "typename",
    "unbind",
    "unbind_copy",
    "unflatten",
    "unfold_copy",
    "unique",
    "unique_consecutive",
    "unravel_index",
    "unsafe_chunk",
    "unsafe_split",
    "unsafe_split_with_sizes",
    "unsqueeze",
    "unsqueeze_copy",
    "vander",
    "var",
    "var_mean",
    "vdot",
    "view_as_complex",
    "view_as_complex_copy",
    "view_as_real",
    "view_as_real_copy",
    "view_copy",
    "vsplit",
    "vstack",
    "where",
    "xlogy",
    "xlogy_",
    "zero_",
    "zeros",
    "zeros_like",
]

def add(
    input: Operand,
    other: Operand,
    *legacy: Tensor,
    alpha: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def addbmm(
    input: Tensor,
    batch1: Tensor,
    batch2: Tensor,
    *,
    beta: Number = 1,
    alpha: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def addcdiv(
    input: Tensor,
    tensor1: Tensor,
    tensor2: Tensor,
    *legacy: Tensor,
    value: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def addcmul(
    input: Tensor,
    tensor1: Tensor,
    tensor2: Tensor,
    *legacy: Tensor,
    value: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def addmm(
    input: Tensor,
    mat1: Any,
    mat2: Any,
    *legacy: Tensor,
    beta: Number = 1,
    alpha: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def addmv(
    input: Tensor,
    mat: Tensor,
    vec: Tensor,
    *,
    beta: Number = 1,
    alpha: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def addr(
    input: Tensor,
    vec1: Tensor,
    vec2: Tensor,
    *,
    beta: Number = 1,
    alpha: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def alias_copy(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def all(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def amax(
    input: Tensor,
    dim: Dims = (),
    keepdim: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def amin(
    input: Tensor,
    dim: Dims = (),
    keepdim: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def aminmax(
    input: Tensor,
    *,
    dim: int | None = None,
    keepdim: bool = False,
    out: Tensor | Sequence[Tensor] | None = None,
) -> _Extremes: ...
def any(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def arange(
    start: Number | Tensor | None = None,
    end: Number | Tensor | None = None,
    step: Number | Tensor = 1,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
    **placement: Unpack[Placement],
) -> Tensor: ...
def argmax(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def argmin(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def argsort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    stable: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def as_strided_copy(
    input: Tensor,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: int | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def baddbmm(
    input: Tensor,
    batch1: Tensor,
    batch2: Tensor,
    *,
    beta: Number = 1,
    alpha: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def bernoulli(
    input: Tensor,
    p: float | None = None,
    *,
    generator: Generator | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def bucketize(
    input: Tensor | Number,
    boundaries: Tensor,
    *,
    out_int32: bool = False,
    right: bool = False,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def chain_matmul(*matrices: Tensor, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def cholesky(
    input: Tensor, upper: bool = False, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def cholesky_inverse(
    input: Tensor, upper: bool = False, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def cholesky_solve(
    input: Tensor,
    input2: Tensor,
    upper: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def clamp(
    input: Tensor,
    min: Tensor | Number | None = None,
    max: Tensor | Number | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def clip(
    input: Tensor,
    min: Tensor | Number | None = None,
    max: Tensor | Number | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def column_stack(
    tensors: Sequence[Tensor], *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def complex(
    real: Tensor, imag: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def conj_physical(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def cross(
    input: Tensor,
    other: Tensor,
    dim: int | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def cummax(input: Tensor, dim: int, *, out: Tensor | Sequence[Tensor] | None = None) -> Ranked: ...
def cummin(input: Tensor, dim: int, *, out: Tensor | Sequence[Tensor] | None = None) -> Ranked: ...
def cumprod(
    input: Tensor,
    dim: int,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def cumsum(
    input: Tensor,
    dim: int,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def detach_copy(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def diag(
    input: Tensor, diagonal: int = 0, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def diagonal_copy(
    input: Tensor,
    offset: int = 0,
    dim1: int = 0,
    dim2: int = 1,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def diagonal_scatter(
    input: Tensor,
    src: Tensor,
    offset: int = 0,
    dim1: int = 0,
    dim2: int = 1,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def div(
    input: Operand,
    other: Operand,
    *,
    rounding_mode: str | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def divide(
    input: Operand,
    other: Operand,
    *,
    rounding_mode: str | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def dstack(
    tensors: Sequence[Tensor], *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def empty(
    *sizes: Sizes,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    out: Tensor | Sequence[Tensor] | None = None,
    **options: Any,
) -> Tensor: ...
def expand_copy(
    input: Tensor, size: Sequence[int], *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def eye(
    n: int,
    m: int | None = None,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
    **placement: Unpack[Placement],
) -> Tensor: ...
def float_power(
    input: Tensor | Number,
    exponent: Tensor | Number,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def frexp(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> _Frexp: ...
def full(
    size: Sequence[int],
    fill_value: Number | Tensor,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    out: Tensor | Sequence[Tensor] | None = None,
    **options: Any,
) -> Tensor: ...
def gather(
    input: Tensor,
    dim: int,
    index: Tensor,
    *,
    sparse_grad: bool = False,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def geqrf(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> _Geqrf: ...
def ger(input: Tensor, vec2: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def histc(
    input: Tensor,
    bins: int = 100,
    min: float = 0,
    max: float = 0,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def histogram(
    input: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
    out: Tensor | Sequence[Tensor] | None = None,
) -> _Histogram: ...
def hstack(
    tensors: Sequence[Tensor], *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def index_add(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    *,
    alpha: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def index_copy(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def index_select(
    input: Tensor, dim: int, index: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def inner(
    input: Tensor, other: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def inverse(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def isin(
    elements: Tensor | Number,
    test_elements: Tensor | Number,
    *,
    assume_unique: bool = False,
    invert: bool = False,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def kron(
    input: Tensor, other: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def kthvalue(
    input: Tensor,
    k: int,
    dim: int = -1,
    keepdim: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Ranked: ...
def linspace(
    start: Number | Tensor,
    end: Number | Tensor,
    steps: int,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
    **placement: Unpack[Placement],
) -> Tensor: ...
def log_softmax(
    input: Tensor,
    dim: int,
    dtype: dtypes.dtype | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def logcumsumexp(
    input: Tensor, dim: int, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def logspace(
    start: Number | Tensor,
    end: Number | Tensor,
    steps: int,
    base: float = 10.0,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
    **placement: Unpack[Placement],
) -> Tensor: ...
def logsumexp(
    input: Tensor, dim: Dims, keepdim: bool = False, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def lu(
    A: Tensor,
    pivot: bool = True,
    get_infos: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> tuple[Tensor, ...]: ...
def lu_solve(
    input: Tensor,
    LU_data: Tensor,
    LU_pivots: Tensor,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def lu_unpack(
    LU_data: Tensor,
    LU_pivots: Tensor,
    unpack_data: bool = True,
    unpack_pivots: bool = True,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> _LuUnpack: ...
def masked_select(
    input: Tensor, mask: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def matmul(
    input: Tensor, other: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def matrix_power(
    input: Tensor, n: int, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
@overload
def max(
    input: Tensor, other: Tensor | None = None, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
@overload
def max(
    input: Tensor, dim: int, keepdim: bool = False, *, out: Tensor | Sequence[Tensor] | None = None
) -> Ranked: ...
def mean(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
@overload
def median(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
@overload
def median(
    input: Tensor, dim: int, keepdim: bool = False, *, out: Tensor | Sequence[Tensor] | None = None
) -> Ranked: ...
@overload
def min(
    input: Tensor, other: Tensor | None = None, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
@overload
def min(
    input: Tensor, dim: int, keepdim: bool = False, *, out: Tensor | Sequence[Tensor] | None = None
) -> Ranked: ...
def mode(
    input: Tensor,
    dim: int = -1,
    keepdim: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Ranked: ...
def msort(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def multinomial(
    input: Tensor,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def mvlgamma(input: Tensor, p: int, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def nan_to_num(
    input: Tensor,
    nan: float | None = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def nanmean(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
@overload
def nanmedian(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
@overload
def nanmedian(
    input: Tensor, dim: int, keepdim: bool = False, *, out: Tensor | Sequence[Tensor] | None = None
) -> Ranked: ...
def nanquantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def nansum(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def narrow_copy(
    input: Tensor,
    dim: int,
    start: int,
    length: int,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def nextafter(
    input: Tensor, other: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
@overload
def nonzero(
    input: Tensor, *, as_tuple: Literal[False] = False, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
@overload
def nonzero(
    input: Tensor, *, as_tuple: Literal[True], out: Tensor | Sequence[Tensor] | None = None
) -> tuple[Tensor, ...]: ...
def nonzero_static(
    input: Tensor, *, size: int, fill_value: int = -1, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    dtype: dtypes.dtype | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def normal(
    mean: float | Tensor = 0.0,
    std: float | Tensor = 1.0,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    requires_grad: bool = False,
    out: Tensor | Sequence[Tensor] | None = None,
    **options: Any,
) -> Tensor: ...
def ones(
    *sizes: Sizes,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    out: Tensor | Sequence[Tensor] | None = None,
    **options: Any,
) -> Tensor: ...
def orgqr(
    input: Tensor, input2: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def ormqr(
    input: Tensor,
    input2: Tensor,
    input3: Tensor,
    left: bool = True,
    transpose: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def outer(
    input: Tensor, vec2: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def permute_copy(
    input: Tensor, dims: Sequence[int], *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def polar(
    abs: Tensor, angle: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def polygamma(n: int, input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def pow(
    input: Operand, exponent: Operand, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def prod(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def qr(
    input: Tensor, some: bool = True, *, out: Tensor | Sequence[Tensor] | None = None
) -> _LegacyQr: ...
def quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def range(
    start: Number,
    end: Number,
    step: Number = 1,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
    **placement: Unpack[Placement],
) -> Tensor: ...
def renorm(
    input: Tensor,
    p: float,
    dim: int,
    maxnorm: float,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def row_stack(
    tensors: Sequence[Tensor], *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | Number | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def scatter_add(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def scatter_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def searchsorted(
    sorted_sequence: Tensor,
    input: Tensor | Number,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def select_copy(
    input: Tensor, dim: int, index: int, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def select_scatter(
    input: Tensor,
    src: Tensor,
    dim: int,
    index: int,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def slice_copy(
    input: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def slice_scatter(
    input: Tensor,
    src: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def slogdet(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> _Slogdet: ...
def softmax(
    input: Tensor,
    dim: int,
    dtype: dtypes.dtype | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def sort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    stable: bool | None = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Ranked: ...
def split_copy(
    input: Tensor, split_size: int, dim: int = 0, *, out: Tensor | Sequence[Tensor] | None = None
) -> tuple[Tensor, ...]: ...
def split_with_sizes_copy(
    input: Tensor,
    split_sizes: Sequence[int],
    dim: int = 0,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> tuple[Tensor, ...]: ...
def square(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def squeeze_copy(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def sub(
    input: Operand,
    other: Operand,
    *legacy: Tensor,
    alpha: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def subtract(
    input: Operand,
    other: Operand,
    *legacy: Tensor,
    alpha: Number = 1,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def sum(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def svd(
    input: Tensor,
    some: bool = True,
    compute_uv: bool = True,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> _LegacySvd: ...
def t_copy(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def take(
    input: Tensor, index: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def take_along_dim(
    input: Tensor,
    indices: Tensor,
    dim: int | None = None,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def tensordot(
    a: Tensor,
    b: Tensor,
    dims: int | Sequence[Sequence[int]] | Tensor = 2,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Ranked: ...
def transpose_copy(
    input: Tensor, dim0: int, dim1: int, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def triangular_solve(
    input: Tensor,
    A: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> _TriangularSolve: ...
def unbind_copy(
    input: Tensor, dim: int = 0, *, out: Tensor | Sequence[Tensor] | None = None
) -> tuple[Tensor, ...]: ...
def unfold_copy(
    input: Tensor,
    dimension: int,
    size: int,
    step: int,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def unsqueeze_copy(
    input: Tensor, dim: int, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def vdot(
    input: Tensor, other: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def view_as_complex_copy(
    input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
def view_as_real_copy(input: Tensor, *, out: Tensor | Sequence[Tensor] | None = None) -> Tensor: ...
def view_copy(
    input: Tensor,
    size: Sequence[int] | dtypes.dtype,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def vstack(
    tensors: Sequence[Tensor], *, out: Tensor | Sequence[Tensor] | None = None
) -> Tensor: ...
@overload
def where(
    condition: Tensor, *, out: Tensor | Sequence[Tensor] | None = None
) -> tuple[Tensor, ...]: ...
@overload
def where(
    condition: Tensor,
    input: Operand,
    other: Operand,
    *,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Tensor: ...
def zeros(
    *sizes: Sizes,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    out: Tensor | Sequence[Tensor] | None = None,
    **options: Any,
) -> Tensor: ...
def abs_(input: Tensor) -> Tensor: ...
def acos_(input: Tensor) -> Tensor: ...
def acosh_(input: Tensor) -> Tensor: ...
def addmv_(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor: ...
def arccos_(input: Tensor) -> Tensor: ...
def arccosh_(input: Tensor) -> Tensor: ...
def arcsin_(input: Tensor) -> Tensor: ...
def arcsinh_(input: Tensor) -> Tensor: ...
def arctan_(input: Tensor) -> Tensor: ...
def arctanh_(input: Tensor) -> Tensor: ...
def asin_(input: Tensor) -> Tensor: ...
def asinh_(input: Tensor) -> Tensor: ...
def atan_(input: Tensor) -> Tensor: ...
def atanh_(input: Tensor) -> Tensor: ...
def ceil_(input: Tensor) -> Tensor: ...
def clamp_(
    input: Tensor, min: Tensor | Number | None = None, max: Tensor | Number | None = None
) -> Tensor: ...
def clamp_max_(input: Tensor, max: Tensor | Number) -> Tensor: ...
def clamp_min_(input: Tensor, min: Tensor | Number) -> Tensor: ...
def clip_(
    input: Tensor, min: Tensor | Number | None = None, max: Tensor | Number | None = None
) -> Tensor: ...
def conj_physical_(input: Tensor) -> Tensor: ...
def cos_(input: Tensor) -> Tensor: ...
def cosh_(input: Tensor) -> Tensor: ...
def deg2rad_(input: Tensor) -> Tensor: ...
def erf_(input: Tensor) -> Tensor: ...
def erfc_(input: Tensor) -> Tensor: ...
def exp2_(input: Tensor) -> Tensor: ...
def exp_(input: Tensor) -> Tensor: ...
def expm1_(input: Tensor) -> Tensor: ...
def fix_(input: Tensor) -> Tensor: ...
def floor_(input: Tensor) -> Tensor: ...
def frac_(input: Tensor) -> Tensor: ...
def gcd_(input: Tensor, other: Tensor | Number) -> Tensor: ...
def i0_(input: Tensor) -> Tensor: ...
def lcm_(input: Tensor, other: Tensor | Number) -> Tensor: ...
def ldexp_(input: Tensor, other: Tensor | Number) -> Tensor: ...
def log10_(input: Tensor) -> Tensor: ...
def log1p_(input: Tensor) -> Tensor: ...
def log2_(input: Tensor) -> Tensor: ...
def log_(input: Tensor) -> Tensor: ...
def logit_(input: Tensor, eps: float | None = None) -> Tensor: ...
def nan_to_num_(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor: ...
def neg_(input: Tensor) -> Tensor: ...
def negative_(input: Tensor) -> Tensor: ...
def rad2deg_(input: Tensor) -> Tensor: ...
def reciprocal_(input: Tensor) -> Tensor: ...
def round_(input: Tensor, decimals: int = 0) -> Tensor: ...
def rsqrt_(input: Tensor) -> Tensor: ...
def sigmoid_(input: Tensor) -> Tensor: ...
def sin_(input: Tensor) -> Tensor: ...
def sinc_(input: Tensor) -> Tensor: ...
def sinh_(input: Tensor) -> Tensor: ...
def sqrt_(input: Tensor) -> Tensor: ...
def square_(input: Tensor) -> Tensor: ...
def tan_(input: Tensor) -> Tensor: ...
def tanh_(input: Tensor) -> Tensor: ...
def trunc_(input: Tensor) -> Tensor: ...
def xlogy_(input: Tensor, other: Tensor | Number) -> Tensor: ...
def _foreach_abs(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_abs_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_acos(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_acos_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_add(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_add_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_addcdiv(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_addcdiv_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_addcmul(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_addcmul_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_asin(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_asin_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_atan(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_atan_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_ceil(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_ceil_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_clamp_max(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_clamp_max_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_clamp_min(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_clamp_min_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_cos(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_cos_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_cosh(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_cosh_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_div(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_div_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_erf(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_erf_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_erfc(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_erfc_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_exp(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_exp_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_expm1(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_expm1_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_floor(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_floor_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_frac(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_frac_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_lerp(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_lerp_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_lgamma(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_lgamma_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_log(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_log_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_log10(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_log10_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_log1p(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_log1p_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_log2(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_log2_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_maximum(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_maximum_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_minimum(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_minimum_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_mul(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_mul_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_neg(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_neg_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_pow(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_pow_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_reciprocal(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_reciprocal_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_round(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_round_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_rsqrt(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_rsqrt_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sigmoid(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sigmoid_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sign(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sign_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sin(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sin_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sinh(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sinh_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sqrt(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sqrt_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sub(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_sub_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_tan(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_tan_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_tanh(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_tanh_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_trunc(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_trunc_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_clone(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_copy_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_max(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_norm(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
def _foreach_zero_(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...
