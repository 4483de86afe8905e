"""Assertions for tests of code that makes tensors."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from glassgrad import _api as gg
from glassgrad._core import dtypes
from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor

__all__ = ["assert_allclose", "assert_close", "make_tensor"]

# (rtol, atol). Every other dtype must match exactly.
_TOLERANCES = {
    dtypes.float16: (1e-3, 1e-5),
    dtypes.bfloat16: (1.6e-2, 1e-5),
    dtypes.float32: (1.3e-6, 1e-5),
    dtypes.float64: (1e-7, 1e-7),
    dtypes.complex64: (1.3e-6, 1e-5),
    dtypes.complex128: (1e-7, 1e-7),
}
_NUMBERS = (int, float, complex, np.number, np.bool_)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise AssertionError unless |actual - expected| <= atol + rtol * |expected| everywhere.

    Both may be tensors, arrays or numbers, or sequences or mappings of those. The default
    tolerances follow the dtype. `msg` replaces the message, or is a function that rewrites it.
    """
    __tracebackhide__ = True
    if (rtol is None) != (atol is None):
        missing = "rtol" if rtol is None else "atol"
        raise ValueError(
            f"Both 'rtol' and 'atol' must be either specified or omitted, but got no {missing}."
        )
    tolerances = None if rtol is None or atol is None else (rtol, atol)
    checked = {"shape": True, "device": check_device, "dtype": check_dtype}
    checked |= {"layout": check_layout, "stride": check_stride}

    def problem(got: Any, want: Any, path: str) -> str | None:
        if _is_container(got, want):
            keyed = isinstance(got, Mapping)
            if keyed and got.keys() != want.keys():
                found = f"The keys of the mappings do not match: {list(got)} != {list(want)}"
            elif len(got) != len(want):
                found = f"The length of the sequences mismatch: {len(got)} != {len(want)}"
            else:
                keys = got.keys() if keyed else range(len(got))
                return next(
                    filter(None, (problem(got[k], want[k], f"{path}[{k!r}]") for k in keys)), None
                )
        elif got is None or want is None:
            found = "" if got is want else f"None mismatch: {got} is not {want}"
        else:
            pair = _as_tensors(got, want, allow_subclasses)
            found = _attribute_problem(*pair, checked) or _value_problem(
                *_comparable(*pair), tolerances, equal_nan
            )
        return f"{found}\n\nThe failure occurred for item {path}" if found and path else found

    if message := problem(actual, expected, ""):
        raise AssertionError(msg(message) if callable(msg) else msg or message)


def _is_container(*pair: Any) -> bool:
    return all(isinstance(x, Mapping) for x in pair) or all(
        isinstance(x, Sequence) and not isinstance(x, str) for x in pair
    )


def _as_tensors(actual: Any, expected: Any, allow_subclasses: bool) -> tuple[Tensor, Tensor]:
    related = isinstance(actual, type(expected)) or isinstance(expected, type(actual))
    if isinstance(actual, _NUMBERS) and isinstance(expected, _NUMBERS):
        actual, expected = np.asarray(actual), np.asarray(expected)
    elif not (related if allow_subclasses else type(actual) is type(expected)) or not isinstance(
        actual, Tensor | np.ndarray
    ):
        raise TypeError(
            f"No comparison pair was able to handle inputs of type {type(actual)} and "
            f"{type(expected)}."
        )
    if isinstance(actual, Tensor):
        return actual.detach(), expected.detach()
    return gg.tensor(actual), gg.tensor(expected)


def _attribute_problem(actual: Tensor, expected: Tensor, checked: dict[str, bool]) -> str:
    for name in filter(checked.get, checked):
        got, want = (
            x.stride() if name == "stride" else getattr(x, name) for x in (actual, expected)
        )
        if got != want:
            return f"The values for attribute '{name}' do not match: {got} != {want}."
    return ""


def _comparable(actual: Tensor, expected: Tensor) -> tuple[Tensor, Tensor]:
    """Two sparse tensors are compared at the entries of either."""
    if gg.strided in (actual.layout, expected.layout):
        return actual.to_dense(), expected.to_dense()
    actual, expected = actual.cpu(), expected.cpu()
    either = actual.bool() + expected.bool()
    return actual.sparse_mask(either).values(), expected.sparse_mask(either).values()


def _value_problem(
    actual: Tensor, expected: Tensor, tolerances: tuple[float, float] | None, equal_nan: bool
) -> str:
    defaults = [_TOLERANCES.get(x.dtype, (0.0, 0.0)) for x in (actual, expected)]
    rtol, atol = tolerances or map(max, *defaults)
    dtype = dtypes.promote_types(actual.dtype, expected.dtype)
    actual, expected = actual.to("cpu", dtype), expected.to("cpu", dtype)
    close = actual.isclose(expected, rtol, atol, equal_nan)
    if close.all():
        return ""
    wide = dtypes.promote_types(dtype, dtypes.float64) if dtype in _TOLERANCES else dtypes.int64
    absolute = (actual.to(wide) - expected.to(wide)).abs().masked_fill(close, 0)
    relative = (absolute.double() / expected.to(wide).abs()).masked_fill(close, 0)
    verdict = "close" if rtol or atol else "equal"
    if actual.ndim:
        wrong, size = int((~close).sum()), close.numel()
        lines = [
            f"Tensor-likes are not {verdict}!\n",
            f"Mismatched elements: {wrong} / {size} ({wrong / size:.1%})",
        ]
    else:
        lines = [
            f"Scalars are not {verdict}!\n",
            f"Expected {expected.item()} but got {actual.item()}.",
        ]
    for name, gaps, limit in (("absolute", absolute, atol), ("relative", relative, rtol)):
        line = f"{name.title()} difference: {gaps.max().item()}"
        if actual.ndim:
            place = tuple(map(int, gg.unravel_index(gaps.argmax(), gaps.shape)))
            line = f"Greatest {name} difference: {gaps.max().item()} at index {place}"
        lines.append(f"{line} (up to {limit} allowed)" if rtol or atol else line)
    return "\n".join(lines)


def assert_allclose(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    msg: str = "",
) -> None:
    """The older `assert_close`, which has looser tolerances and lets dtypes differ."""
    warn_at_user(
        "`torch.testing.assert_allclose()` is deprecated: use `torch.testing.assert_close()`",
        FutureWarning,
    )
    actual = gg.as_tensor(actual)
    if not isinstance(expected, Tensor):
        expected = gg.tensor(expected, dtype=actual.dtype)
    if rtol is None and atol is None:
        known = {gg.float16: (1e-3, 1e-3), gg.float32: (1e-4, 1e-5), gg.float64: (1e-5, 1e-8)}
        rtol, atol = max(known.get(tensor.dtype, (0.0, 0.0)) for tensor in (actual, expected))
    assert_close(
        actual,
        expected,
        rtol=rtol,
        atol=atol,
        equal_nan=equal_nan,
        check_dtype=False,
        msg=msg or None,
    )


def make_tensor(
    *shape: Any,
    dtype: dtypes.dtype,
    device: Any,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: gg.memory_format | None = None,
) -> Tensor:
    """Return uniform draws from [low, high): by default from -9 to 9, as far as `dtype` reaches."""
    size = tuple(shape[0] if len(shape) == 1 and isinstance(shape[0], Sequence) else shape)
    is_continuous = dtype.is_floating_point or dtype.is_complex
    if noncontiguous and memory_format is not None:
        raise ValueError(
            "The parameters `noncontiguous` and `memory_format` are mutually exclusive"
        )
    if requires_grad and not is_continuous:
        raise ValueError(f"`requires_grad=True` is not supported for {dtype}")
    low = -9 if low is None else low
    high = (9 if is_continuous else 10) if high is None else high
    if not (low <= high if is_continuous else low < high):
        raise ValueError(f"`low` must be less than `high`, but got {low} >= {high}")
    has_gaps = noncontiguous and math.prod(size) > 1
    if has_gaps:
        size = (*size[:-1], 2 * size[-1])
    if is_continuous:
        limits = gg.finfo(dtype)
        result = gg.empty(size, dtype=dtype, device=device)
        parts = gg.view_as_real(result) if dtype.is_complex else result
        low, high = max(low, limits.min), min(high, limits.max)
        if high - low > limits.max:
            parts.uniform_(low / 2, high / 2).mul_(2)
        else:
            parts.uniform_(low, high)
    else:
        least, end = (0, 2) if dtype is gg.bool else (gg.iinfo(dtype).min, gg.iinfo(dtype).max)
        bounds = math.ceil(max(low, least)), math.ceil(min(high, end))
        result = gg.randint(*bounds, size, dtype=dtype, device=device)
    if has_gaps:
        result = result[..., 1::2]
    elif memory_format is not None:
        result = result.clone(memory_format=memory_format)
    if exclude_zero:
        result[result == 0] = gg.finfo(dtype).tiny if is_continuous else 1
    return result.detach().requires_grad_(requires_grad)
