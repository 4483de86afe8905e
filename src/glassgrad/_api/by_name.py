"""Functions that call a Tensor method by name: `_foreach_add(tensors, ...)` and `abs_(tensor)`."""

from collections.abc import Callable, Sequence
from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import METHODS

_WITH_IN_PLACE_FORM = """
    abs acos add addcdiv addcmul asin atan ceil clamp_max clamp_min cos cosh div erf erfc exp expm1
    floor frac lerp lgamma log log10 log1p log2 maximum minimum mul neg pow reciprocal round rsqrt
    sigmoid sign sin sinh sqrt sub tan tanh trunc
""".split()
_OTHERS = ("clone", "copy_", "max", "norm", "zero_")
# These take numbers too, as only the clamps do among the methods.
_RENAMED = {"maximum": "clamp_min", "minimum": "clamp_max"}

_IN_PLACE_FUNCTIONS = """
    abs_ acos_ acosh_ addmv_ arccos_ arccosh_ arcsin_ arcsinh_ arctan_ arctanh_ asin_ asinh_ atan_
    atanh_ ceil_ clamp_ clamp_max_ clamp_min_ clip_ conj_physical_ cos_ cosh_ deg2rad_ erf_ erfc_
    exp2_ exp_ expm1_ fix_ floor_ frac_ gcd_ i0_ lcm_ ldexp_ log10_ log1p_ log2_ log_ logit_
    nan_to_num_ neg_ negative_ rad2deg_ reciprocal_ round_ rsqrt_ sigmoid_ sin_ sinc_ sinh_ sqrt_
    square_ tan_ tanh_ trunc_ xlogy_
""".split()


def _rows(columns: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The arguments for each call. A list has one for each, and anything else serves them all."""
    lengths = {len(column) for column in columns if isinstance(column, list | tuple)}
    if len(lengths) > 1:
        raise RuntimeError(
            f"Tensor lists must have the same number of tensors, got {sorted(lengths)}"
        )
    if not any(lengths):
        raise RuntimeError("Tensor list must have at least one tensor.")
    (count,) = lengths
    return list(zip(*(c if isinstance(c, list | tuple) else [c] * count for c in columns)))


def _over_lists(name: str) -> Callable[..., Sequence[Tensor]]:
    stem = name.rstrip("_")
    method = METHODS[name.replace(stem, _RENAMED.get(stem, stem))]

    def foreach(*args: Any, **kwargs: Any) -> Sequence[Tensor]:
        if stem == "norm" and "ord" in kwargs:
            kwargs["p"] = kwargs.pop("ord")
        if stem in ("addcmul", "addcdiv") and len(args) == 4:
            values = args[3].tolist() if isinstance(args[3], Tensor) else args[3]
            results = [method(*row, value=value) for *row, value in _rows((*args[:3], values))]
        elif stem == "pow" and not isinstance(args[0], list | tuple):
            results = [base**exponent for base, exponent in _rows(args)]
        else:
            results = [method(*row, **kwargs) for row in _rows(args)]
        return results if name.endswith("_") else tuple(results)

    foreach.__name__ = foreach.__qualname__ = f"_foreach_{name}"
    foreach.__doc__ = f"Call `{name}` on each tensor of a list."
    return foreach


def functions() -> dict[str, Callable[..., Any]]:
    """All of these functions, by name."""
    names = [*_WITH_IN_PLACE_FORM, *(f"{name}_" for name in _WITH_IN_PLACE_FORM), *_OTHERS]
    in_place = {name: METHODS[name] for name in _IN_PLACE_FUNCTIONS}
    return in_place | {f"_foreach_{name}": _over_lists(name) for name in names}
