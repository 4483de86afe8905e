"""The process-wide order of events."""

import itertools
import threading

# Ranks count down, so a min-heap yields the newest node first.
next_rank = itertools.count(-1, -1).__next__
# Leaves rank after every other node.
next_leaf_rank = itertools.count(1).__next__


class History:
    backwards = 0
    # No node newer than this rank can be stale: no gradient has arrived since it was made.
    last_gradient_rank: float = 0
    last_loss_rank: float = 0  # of the tensor that `backward` was last called on
    has_autocast = False  # whether autocast has lowered anything
    infinite_gradients = 0  # how often one was noted, so that a step can skip looking


class _Passes(threading.local):
    begun = 0  # by this thread, with `backward` or `grad`, outside any other pass


passes = _Passes()


def backward_count() -> int:
    """How many calls of `backward` have ended, in all threads."""
    return History.backwards
