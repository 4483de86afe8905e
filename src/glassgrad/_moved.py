"""The private names that pickles of earlier releases hold, and where each object is now."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from glassgrad._namespace import find

_COMPOSITES = """
    activations algebra arithmetic calculus construction contractions conversion convolution
    copying creation distances dlpack dropout elementwise embedding gathering generators
    grid_sampling history indexing legacy limits linear_systems matrix_factors matrix_spectra
    memory normalization norms operators pickling pieces pooling printing products properties
    random ranking rearranging reductions relayout sampling searching shapes sparse spectrograms
    sums views
"""
_GENERATED = """
    activations arithmetic choices exponentials gamma joins logic magnitudes products
    rearranging rounding searching shuffles trigonometry
"""
# These modules are gone. Unless `MOVED` says otherwise, each name in them is that of a top-level
# function or else of a method of Tensor.
GONE = [
    "_ops.composites",
    "_ops.generated",
    "_ops.returns",
    *(f"_ops.composites.{name}" for name in _COMPOSITES.split()),
    *(f"_ops.generated.{name}" for name in _GENERATED.split()),
]
MOVED = {
    "_ops.composites.arithmetic.power": "pow",
    "_ops.composites.arithmetic.where_method": "Tensor.where",
    "_ops.composites.conversion.cpu": "Tensor.cpu",
    "_ops.composites.conversion.cuda": "Tensor.cuda",
    "_ops.composites.conversion.to_bfloat16": "Tensor.bfloat16",
    "_ops.composites.conversion.to_bool": "Tensor.bool",
    "_ops.composites.conversion.to_complex128": "Tensor.cdouble",
    "_ops.composites.conversion.to_complex64": "Tensor.cfloat",
    "_ops.composites.conversion.to_float16": "Tensor.half",
    "_ops.composites.conversion.to_float32": "Tensor.float",
    "_ops.composites.conversion.to_float64": "Tensor.double",
    "_ops.composites.conversion.to_int16": "Tensor.short",
    "_ops.composites.conversion.to_int32": "Tensor.int",
    "_ops.composites.conversion.to_int64": "Tensor.long",
    "_ops.composites.conversion.to_int8": "Tensor.char",
    "_ops.composites.conversion.to_uint8": "Tensor.byte",
    "_ops.composites.conversion.type_": "Tensor.type",
    "_ops.composites.creation.closed_range": "range",
    "_ops.composites.dlpack.dlpack": "Tensor.__dlpack__",
    "_ops.composites.dlpack.dlpack_device": "Tensor.__dlpack_device__",
    "_ops.composites.dlpack.to_dlpack": "utils.dlpack.to_dlpack",
    "_ops.composites.elementwise._polygamma": "Tensor.polygamma",
    "_ops.composites.elementwise.complex_": "complex",
    "_ops.composites.matrix_factors.legacy_lu": "lu",
    "_ops.composites.matrix_factors.legacy_lu_solve": "lu_solve",
    "_ops.composites.matrix_factors.legacy_qr": "qr",
    "_ops.composites.matrix_spectra.legacy_svd": "svd",
    "_ops.composites.memory.TypedStorage": "storage.TypedStorage",
    "_ops.composites.memory.typed_storage": "Tensor.storage",
    "_ops.composites.pickling._unpickle": "serialization.rebuild_tensor",
    "_ops.composites.pooling.adaptive_avg_pool2d": "nn.functional.adaptive_avg_pool2d",
    "_ops.composites.pooling.adaptive_avg_pool3d": "nn.functional.adaptive_avg_pool3d",
    "_ops.composites.pooling.adaptive_max_pool1d": "nn.functional.adaptive_max_pool1d",
    "_ops.composites.pooling.adaptive_max_pool2d": "nn.functional.adaptive_max_pool2d",
    "_ops.composites.pooling.adaptive_max_pool3d": "nn.functional.adaptive_max_pool3d",
    "_ops.composites.pooling.avg_pool2d": "nn.functional.avg_pool2d",
    "_ops.composites.pooling.avg_pool3d": "nn.functional.avg_pool3d",
    "_ops.composites.printing.tensor_repr": "Tensor.__repr__",
    "_ops.composites.ranking.max_": "max",
    "_ops.composites.ranking.min_": "min",
    "_ops.composites.reductions.all_": "all",
    "_ops.composites.reductions.any_": "any",
    "_ops.composites.sums.total": "sum",
    "_ops.generated.activations.logsigmoid": "nn.functional.logsigmoid",
    "_ops.generated.activations.relu_": "Tensor.relu_",
    "_ops.returns._rebuild": "_functions.returns.rebuild",
}
_CONSTRAINTS = {
    "_Boolean": "boolean.__class__",
    "_Cat": "cat",
    "_CorrCholesky": "corr_cholesky.__class__",
    "_Dependent": "Dependent",
    "_DependentProperty": "dependent_property",
    "_GreaterThan": "greater_than",
    "_GreaterThanEq": "greater_than_eq",
    "_HalfOpenInterval": "half_open_interval",
    "_IndependentConstraint": "independent",
    "_IntegerGreaterThan": "integer_greater_than",
    "_IntegerInterval": "integer_interval",
    "_Interval": "interval",
    "_LessThan": "less_than",
    "_LowerCholesky": "lower_cholesky.__class__",
    "_LowerTriangular": "lower_triangular.__class__",
    "_Multinomial": "multinomial",
    "_OneHot": "one_hot.__class__",
    "_PositiveDefinite": "positive_definite.__class__",
    "_PositiveSemidefinite": "positive_semidefinite.__class__",
    "_Real": "real.__class__",
    "_Simplex": "simplex.__class__",
    "_Square": "square.__class__",
    "_Stack": "stack",
    "_Symmetric": "symmetric.__class__",
}
MOVED |= {
    f"distributions.constraints.{old}": f"distributions.constraints.{new}"
    for old, new in _CONSTRAINTS.items()
}


def moved_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for the module `glassgrad.MODULE` that finds what it used to define."""

    def attribute(name: str) -> Any:
        if (path := MOVED.get(f"{module}.{name}")) is not None:
            return find("", path)
        for home in (find("", ""), find("", "Tensor")) if module in GONE else ():
            if name != "__path__" and callable(found := vars(home).get(name)):
                return found
        raise AttributeError(f"module 'glassgrad.{module}' has no attribute '{name}'")

    return attribute
