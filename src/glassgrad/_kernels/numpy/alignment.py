"""The forward-backward recursion of connectionist temporal classification."""

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array
from glassgrad._kernels.scatter import plain_add_at


def _path_sums(emissions: Array, states: Array) -> Array:
    """The log-probability of being in each state at each step, having begun in the first two."""
    xp = backend_of(emissions)
    # A path may jump over a blank only between two different labels.
    jump = xp.zeros(len(states), emissions.dtype)
    jump[2:][states[2:] == states[:-2]] = -xp.inf
    # Two columns of -inf in front stand for the states before the first.
    sums = xp.full((len(emissions), len(states) + 2), -xp.inf, emissions.dtype)
    sums[0, 2:4] = emissions[0, :2]
    for step in range(1, len(emissions)):
        last = sums[step - 1]
        stay_or_advance = xp.logaddexp(last[2:], last[1:-1])
        sums[step, 2:] = xp.logaddexp(stay_or_advance, last[:-2] + jump) + emissions[step]
    return sums[:, 2:]


def ctc(log_probs: Array, labels: Array, blank: int, with_posterior: bool) -> tuple[Array, Array]:
    """The loss of one sequence (T, C) and, if asked, the posterior of each class at each step."""
    xp = backend_of(log_probs)
    posterior = xp.zeros_like(log_probs)
    if not len(log_probs):
        return xp.asarray(xp.inf if len(labels) else 0, log_probs.dtype), posterior
    states = xp.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    emissions = log_probs[:, states]
    forward = _path_sums(emissions, states)
    loss = -xp.logaddexp(forward[-1, -1], forward[-1, -2] if len(labels) else -xp.inf)
    if with_posterior:
        backward = _path_sums(emissions[::-1, ::-1], states[::-1])[::-1, ::-1]
        # Both sums count the step's own emission.
        through = forward + backward - xp.where(xp.isneginf(emissions), 0, emissions)
        plain_add_at(posterior, (slice(None), states), xp.exp(through + loss))
    return loss, posterior
