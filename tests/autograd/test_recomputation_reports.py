"""What a checkpoint cannot put back for its second run is reported."""

import copy

import numpy as np
import pytest
from support.checks import close, leaf, names, next_line, warned

import glassgrad as gg
from glassgrad import nn
from glassgrad.nn import functional as F
from glassgrad.testing import assert_close
from glassgrad.utils.checkpoint import CheckpointError, checkpoint

pytestmark = pytest.mark.filterwarnings("error")
both_forms = pytest.mark.parametrize("use_reentrant", [False, True])


def batch(*shape):
    return gg.randn(shape or (5, 3), requires_grad=True)


def told(loss, *places):
    (text,) = warned("RecomputationWarning", loss.backward)
    names(text, *places)
    return text


@both_forms
def test_lambda_that_reads_the_loop_variable(use_reentrant):
    h = leaf([1.0])
    for gain in [2.0, 0.5]:
        checkpoint_at = next_line()
        h = checkpoint(lambda t: (t * gain).sin(), h, use_reentrant=use_reentrant)  # noqa: B023
    assert "loop variable" in told(h, checkpoint_at)


def test_loop_variable_that_is_only_saved_needs_no_repeat():
    x = h = leaf(1.0)
    for gain in (gains := [leaf(2.0), leaf(5.0)]):
        h = checkpoint(lambda t: t * gain, h, use_reentrant=False)  # noqa: B023
    h.backward()
    close([t.grad.item() for t in (x, *gains)], [10.0, 5.0, 2.0])


def test_reentrant_loop_over_copies_of_one_layer():
    first, h = nn.Linear(3, 3), batch()
    for layer in (layers := [first, copy.deepcopy(first)]):
        checkpoint_at = next_line()
        h = checkpoint(lambda t: layer(t), h, use_reentrant=True)  # noqa: B023
    assert "another tensor" in told(h.sum(), checkpoint_at) and layers


@both_forms
@pytest.mark.parametrize("change", ["one element", "order", "numpy write"])
def test_small_change_to_a_large_tensor_that_cannot_be_put_back(change, use_reentrant):
    values = np.linspace(0, 1, 100_000, dtype=np.float32)
    box, x = [gg.from_numpy(values)], gg.ones(100_000, requires_grad=True)
    checkpoint_at = next_line()
    y = checkpoint(lambda x: x * box[0], x, use_reentrant=use_reentrant)
    if change == "numpy write":
        values[777] = 1
    else:
        box[0] = box[0].clone()
        box[0][[5, 70_000]] = box[0][[70_000, 5] if change == "order" else [5, 5]]
    told(y.sum(), checkpoint_at)


@both_forms
def test_random_numbers_that_were_not_preserved(use_reentrant):
    gg.manual_seed(0)
    checkpoint_at = next_line()
    y = checkpoint(F.dropout, batch(), use_reentrant=use_reentrant, preserve_rng_state=False)
    assert "preserve_rng_state=False" in told(y.sum(), checkpoint_at)


def test_check_can_be_turned_off():
    x, gain = leaf([1.0]), [1.0]
    y = checkpoint(lambda x: (x * gain[0]) ** 2, x, use_reentrant=False, determinism_check="none")
    gain[0] = 2.0
    y.backward()
    close(x.grad, [4.0])


def test_cache_that_grows_is_refused_with_the_line():
    cache = []

    def attend(x):
        cache.append(x)
        return gg.cat(cache).sin()

    checkpoint_at = next_line()
    y = checkpoint(attend, batch(), use_reentrant=False)
    with pytest.raises(CheckpointError, match="different metadata") as caught:
        y.sum().backward()
    names(str(caught.value), checkpoint_at)


@pytest.mark.parametrize("cached", ["keys", "weight"])
def test_reentrant_repeat_that_reads_what_the_first_run_cached(cached):
    w, cache = batch(3, 3), []

    def attend(x):
        # Each key twice gives the same result, and the keys half their gradient.
        cache.append(x @ w if cached == "keys" else w.exp())
        keys = gg.cat(cache) if cached == "keys" else cache[0]
        return (x @ keys.T).softmax(-1) @ keys

    checkpoint_at = next_line()
    y = checkpoint(attend, batch(), use_reentrant=True)
    assert "as in a cache" in told(y.sum(), checkpoint_at)


@both_forms
def test_change_beside_a_huge_value(use_reentrant):
    box = [gg.tensor([1e9, 1.0, 1.0])]
    y = checkpoint(lambda x: x * (box[0] + 0), batch(3), use_reentrant=use_reentrant)
    box[0] = gg.tensor([1e9, 1.0, 1.1])
    told(y.sum())


def test_reentrant_form_says_that_it_has_no_second_derivative():
    checkpoint_at = next_line()
    y = checkpoint(gg.sin, leaf(1.0), use_reentrant=True)
    (text,) = warned("RecomputationWarning", lambda: y.backward(create_graph=True))
    names(text, checkpoint_at)


def test_reentrant_form_says_that_results_in_a_dict_get_no_history():
    with pytest.warns(gg.RecomputationWarning, match="flat tuple"):
        checkpoint(lambda x: {"y": x.sin()}, leaf(1.0), use_reentrant=True)
    assert checkpoint(lambda x: (x.sin(), [x + 1]), leaf(1.0), use_reentrant=True)[0].requires_grad


@both_forms
def test_failed_repeat_leaves_everything_as_it_is_now(use_reentrant):
    norm, calls = nn.BatchNorm1d(3), []

    def function(x):
        y = norm(x)
        if calls:
            raise KeyError("again")
        calls.append(1)
        return y.sin()

    y = checkpoint(function, batch(), use_reentrant=use_reentrant)
    before, address = copy.deepcopy(norm.eval().state_dict()), norm.running_mean.data_ptr()
    with pytest.raises(KeyError):
        y.sum().backward()
    assert_close(norm.state_dict(), before)
    assert not norm.training and norm.running_mean.data_ptr() == address
