"""Assertions on the one warning that a mistake should give."""

import contextlib
import warnings

from support.checks import names

import glassgrad as gg


@contextlib.contextmanager
def one_warning(category=gg.GradientWarning):
    """The block warns exactly once, and names each place that it adds to the list it gets."""
    places = []
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        yield places
    assert [w.category for w in seen] == [category], [str(w.message) for w in seen]
    assert places
    names(str(seen[0].message), *places)


def train(optimizer, loss, steps=20):
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
