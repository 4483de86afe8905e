import concurrent.futures

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.layouts import assert_agree, dtypes, examples, on_numpy, on_threads, thread_counts

import glassgrad as gg
from glassgrad._kernels.native.walks import THRESHOLD
from glassgrad._kernels.random import Stream

# Each draw, and how many units in the last place the two versions may differ by.
DRAWS = {
    "fractions": (lambda stream, count, dtype: stream.uniform(count, dtype), 0),
    "uniform": (lambda stream, count, dtype: stream.uniform(count, dtype, -0.3, 2.1), 1),
    "bernoulli": (lambda stream, count, dtype: stream.bernoulli(count, 0.3, dtype, 2.5), 0),
    "normal": (lambda stream, count, dtype: stream.normal(count + 16, dtype, 1.0, 2.0), 8),
    "permutation": (lambda stream, count, dtype: stream.permutation(count).astype(dtype), 0),
}


@examples
@given(
    st.sampled_from(list(DRAWS)), st.integers(0, 1300), st.integers(0, 99), dtypes, thread_counts
)
def test_a_compiled_draw_matches_numpy_and_leaves_the_same_state(name, used, more, dtype, count):
    (draw, ulps), compiled, plain = DRAWS[name], Stream(used), Stream(used)
    compiled.words(used)
    plain.words(used)

    with on_threads(count):
        got = draw(compiled, THRESHOLD + more, dtype)
    with on_numpy():
        want = draw(plain, THRESHOLD + more, dtype)

    assert_agree(got, want, ulps)
    assert compiled.save() == plain.save()


def test_the_state_is_where_numpy_keeps_it():
    stream = Stream(7)
    stream.words(700)

    state = stream._bits.state["state"]

    assert stream._state().tolist() == [*state["key"], state["pos"]]


@pytest.mark.parametrize("size", [100, THRESHOLD])
def test_threads_never_share_or_lose_a_word(size):
    stream = Stream(0)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        pieces = list(pool.map(lambda _: stream.uniform(size), range(32)))

    np.testing.assert_array_equal(np.sort(np.ravel(pieces)), np.sort(Stream(0).uniform(32 * size)))


@pytest.mark.parametrize("fill", ["uniform_", "normal_"])
@pytest.mark.parametrize("dtype", [gg.float32, gg.float64])
def test_a_large_fill_draws_in_place_what_a_view_is_given_by_copy(fill, dtype):
    whole, viewed = gg.empty(301, 211, dtype=dtype), gg.empty(1, 301, 211, dtype=dtype)
    for target in (whole, viewed[0]):
        gg.manual_seed(3)
        getattr(target, fill)(-1, 2)
    assert gg.equal(whole, viewed[0])
    assert whole._version == 1


@pytest.mark.parametrize("fill", ["uniform_", "normal_"])
def test_a_large_fill_leaves_a_saved_value_its_old_numbers(fill):
    weight, factor = gg.ones(40_000, requires_grad=True), gg.full((40_000,), 2.0)
    loss = (weight * factor).sum()
    getattr(factor, fill)()
    loss.backward()
    assert (weight.grad == 2).all()
    with pytest.raises(RuntimeError, match="a leaf Variable that requires grad"):
        getattr(weight, fill)()
