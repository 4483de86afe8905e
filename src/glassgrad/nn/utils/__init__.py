"""Tools for gradients, parameters and sequences."""

import typing as _typing

from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad.nn.utils import parametrizations, parametrize, rnn
from glassgrad.nn.utils.clip_grad import (
    clip_grad_norm,
    clip_grad_norm_,
    clip_grad_value_,
    clip_grads_with_norm_,
    get_total_norm,
)
from glassgrad.nn.utils.convert_parameters import parameters_to_vector, vector_to_parameters
from glassgrad.nn.utils.init import skip_init
from glassgrad.nn.utils.spectral_norm import remove_spectral_norm, spectral_norm
from glassgrad.nn.utils.weight_norm import remove_weight_norm, weight_norm

__all__ = [
    "clip_grad_norm",
    "clip_grad_norm_",
    "clip_grad_value_",
    "clip_grads_with_norm_",
    "get_total_norm",
    "parameters_to_vector",
    "parametrizations",
    "parametrize",
    "remove_spectral_norm",
    "remove_weight_norm",
    "rnn",
    "skip_init",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]

if _typing.TYPE_CHECKING:
    from glassgrad.nn.utils import prune as prune
    from glassgrad.nn.utils import stateless as stateless

__getattr__ = _lazy_attributes(__name__)
