"""What the built-in distributions share: binding parameters, and expanding them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Self

from glassgrad import _api as gg
from glassgrad._api import Size, Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions.distribution import Distribution
from glassgrad.distributions.utils import (
    _softplus,
    broadcast_all,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)

Parameter = Tensor | float


class Family(Distribution):
    """A distribution whose batched state is the parameters named in `arg_constraints`."""

    def _bind(self, validate_args: bool | None, **parameters: Parameter) -> None:
        """Initialise a scalar distribution, storing its parameters broadcast together."""
        tensors = broadcast_all(*parameters.values())
        vars(self).update(zip(parameters, tensors))
        Distribution.__init__(self, tensors[0].shape, validate_args=validate_args)

    def _spread(self, values: Tensor, expand: bool) -> Tensor:
        """Shape a list of events as `enumerate_support` returns it."""
        values = values.reshape(len(values), *[1] * len(self._batch_shape), *self._event_shape)
        return values.expand(self._extended_shape([len(values)])) if expand else values

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Self:
        new: Self = object.__new__(type(self)) if _instance is None else _instance
        state = vars(self) | vars(new)
        # A subclass may declare other parameters, from which it derives those of its base.
        declared: dict[str, Any] = {}
        for base in reversed(type(self).__mro__):
            if isinstance(own := vars(base).get("arg_constraints"), dict):
                declared |= own
        for name, constraint in (declared | self.arg_constraints).items():
            value = vars(self).get(name)
            if isinstance(value, Tensor) and name not in vars(new):
                event = value.shape[value.ndim - constraint.event_dim :]
                state[name] = value.expand((*batch_shape, *event))
        vars(new).update(state, _batch_shape=Size(batch_shape))
        return new


def _only_given(probs: Parameter | None, logits: Parameter | None) -> tuple[str, Parameter]:
    if probs is not None and logits is None:
        return "probs", probs
    if logits is not None and probs is None:
        return "logits", logits
    raise ValueError("Either `probs` or `logits` must be specified, but not both.")


class _Odds(Family):
    """Takes either `probs` or `logits`, and derives the other on first use."""

    _is_binary: bool
    _given: str  # "probs" or "logits"

    @lazy_property
    def probs(self) -> Tensor:
        return logits_to_probs(self.logits, self._is_binary)

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs, self._is_binary)

    @property
    def _param(self) -> Tensor:
        return self.probs if self._given == "probs" else self.logits

    @property
    def _certainties(self) -> tuple[float, float]:
        """The values of `_param` that mean never and always."""
        return (0, 1) if self._given == "probs" else (-math.inf, math.inf)

    @property
    def param_shape(self) -> Size:
        return self._param.shape


class BinaryOdds(_Odds):
    """A distribution built on trials that succeed or fail."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    _is_binary = True

    def _bind_odds(
        self,
        probs: Parameter | None,
        logits: Parameter | None,
        validate_args: bool | None,
        **others: Parameter,
    ) -> None:
        self._given, odds = _only_given(probs, logits)
        self._bind(validate_args, **{self._given: odds}, **others)

    def _bind_counted(
        self,
        total_count: Parameter,
        probs: Parameter | None,
        logits: Parameter | None,
        validate_args: bool | None,
    ) -> None:
        """Bind the odds and a number of trials, which takes their dtype."""
        if isinstance(total_count, Tensor):
            (odds,) = broadcast_all(_only_given(probs, logits)[1])
            total_count = total_count.to(odds.dtype)
        self._bind_odds(probs, logits, validate_args, total_count=total_count)

    def _log_likelihood(self, successes: Parameter, failures: Parameter) -> Tensor:
        """Return the log-probability of one particular sequence of trials."""
        # An infinite logit must not turn a count of zero into NaN.
        largest = gg.finfo(self.logits.dtype).max
        logits = self.logits.clamp(-largest, largest)
        return -(successes * _softplus(-logits) + failures * _softplus(logits))


class ClassOdds(_Odds):
    """A distribution built on a choice among the entries of the last dimension."""

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}
    _is_binary = False

    def _bind_odds(
        self,
        probs: Tensor | None,
        logits: Tensor | None,
        validate_args: bool | None,
        is_vector: bool,
    ) -> None:
        self._given, odds = _only_given(probs, logits)
        if not isinstance(odds, Tensor) or odds.ndim < 1:
            raise ValueError(f"`{self._given}` parameter must be at least one-dimensional.")
        if self._given == "probs":
            self.probs = odds / odds.sum(-1, keepdim=True)
        else:
            self.logits = odds - odds.logsumexp(-1, keepdim=True)
        shape = odds._sizes
        self._num_events = shape[-1]
        Distribution.__init__(self, shape[:-1], shape[-1:] if is_vector else (), validate_args)

    def _draw_classes(self, sample_shape: Sequence[int]) -> Tensor:
        shape, count = (*sample_shape, *self._batch_shape), math.prod(sample_shape)
        if not sample_shape and len(shape) <= 1:
            return gg.multinomial(self.probs, 1, True).squeeze(-1)
        rows = self.probs.detach().reshape(-1, self._num_events)
        if count == 0:
            return rows.new_empty(shape, dtype=gg.int64)
        return gg.multinomial(rows, count, True).T.reshape(shape)

    def _log_prob_of(self, classes: Tensor) -> Tensor:
        if classes._sizes == self.logits._sizes[:-1]:
            return self.logits.gather(-1, classes.long().unsqueeze(-1)).squeeze(-1)
        classes, logits = gg.broadcast_tensors(classes.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, classes[..., :1]).squeeze(-1)

    def _entropy_of_choice(self) -> Tensor:
        # A masked class has the logit -inf, and must contribute 0 rather than NaN.
        logits = self.logits.clamp(min=gg.finfo(self.logits.dtype).min)
        return -(logits * self.probs).sum(-1)
