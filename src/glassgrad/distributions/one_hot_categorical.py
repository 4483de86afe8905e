"""The categorical distribution over one-hot vectors."""

from __future__ import annotations

from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import ClassOdds

__all__ = ["OneHotCategorical", "OneHotCategoricalStraightThrough"]


class OneHotCategorical(ClassOdds):
    """A vector of zeros with a one at the chosen class."""

    support = constraints.one_hot
    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._bind_odds(probs, logits, validate_args, is_vector=True)

    def _one_hot(self, classes: Tensor) -> Tensor:
        every = gg.arange(self._num_events, device=classes.device)
        return (classes.unsqueeze(-1) == every).to(self._param.dtype)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return self._one_hot(self.probs.argmax(-1))

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._one_hot(self._draw_classes(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_prob_of(self._checked(value).argmax(-1))

    def entropy(self) -> Tensor:
        return self._entropy_of_choice()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        every = gg.arange(self._num_events, device=self._param.device)
        return self._spread(self._one_hot(every), expand)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """One-hot samples that pass their gradient straight to `probs`."""

    has_rsample = True

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())
