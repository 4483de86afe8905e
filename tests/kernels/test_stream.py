import concurrent.futures

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.guarded import needs_compiler
from support.layouts import (
    LARGE,
    assert_agree,
    dtypes,
    examples,
    generators,
    on_numpy,
    on_threads,
    scattered,
    thread_counts,
)

import glassgrad as gg
from glassgrad._core.devices import CPU
from glassgrad._graph.op import OPS
from glassgrad._kernels.random import Stream

# Each draw, and how many units in the last place the two versions may differ by.
DRAWS = {
    "fractions": (lambda stream, count, dtype: stream.uniform(count, dtype), 0),
    "uniform": (lambda stream, count, dtype: stream.uniform(count, dtype, -0.3, 2.1), 1),
    "bernoulli": (lambda stream, count, dtype: stream.bernoulli(count, 0.3, dtype, 2.5), 0),
    "normal": (lambda stream, count, dtype: stream.normal(count, dtype, 1.0, 2.0), 8),
    "exponential": (lambda stream, count, dtype: stream.exponential(count, dtype, 3.0), 2),
    "narrow": (lambda stream, count, dtype: stream.integers(count, -3, 1000, False) * 1.0, 0),
    "wide": (lambda stream, count, dtype: stream.integers(count, -3, 2**40 + 1, True) * 1.0, 0),
    "permutation": (lambda stream, count, dtype: stream.permutation(count).astype(dtype), 0),
}


def assert_same_state(one, other):
    """A spare normal draw may differ in its last bit."""
    assert (one._spare_normal or 0) == pytest.approx(other._spare_normal or 0, rel=1e-14)
    one._spare_normal = other._spare_normal
    assert one.save() == other.save()


sizes = st.sampled_from([0, 1, 2, 7, 15, 16, 17, 255, 257, 624, 1001, LARGE + 3])


@pytest.mark.parametrize("name", DRAWS)
@examples
@given(st.integers(0, 1300), sizes, dtypes, thread_counts)
def test_a_compiled_draw_matches_numpy_and_leaves_the_same_state(name, used, size, dtype, count):
    (draw, ulps), compiled, plain = DRAWS[name], Stream(used), Stream(used)
    compiled.words(used)
    plain.words(used)

    with on_threads(count):
        got = draw(compiled, size, dtype)
    with on_numpy():
        want = draw(plain, size, dtype)

    assert_agree(got, want, ulps, terms=int(name == "normal"))  # The mean may cancel the draw.
    assert_same_state(compiled, plain)


@needs_compiler
@examples
@given(generators, dtypes, st.sampled_from([(1,), (5,), (3, 7), (40, 33), (2, 1)]))
def test_the_kernel_of_an_op_that_makes_draws_matches_its_body(rng, dtype, shape):
    chances, whole = scattered(rng, shape, dtype), np.dtype(np.int64)
    chances[...] = rng.random(shape) * (rng.random(shape) < 0.7)
    chances[..., -1] = 0.5
    in_columns = (1, shape[0])[: len(shape)]
    for name, before, after in [
        ("new_uniform", (shape,), (dtype, CPU)),
        ("new_normal", (shape,), (dtype, CPU)),
        ("new_integers", (shape, -2, 9, False), (whole, CPU)),
        ("new_permutation", (shape[0],), (whole, CPU)),
        ("dropout_noise", (shape, in_columns, 0.6, 2.0), (dtype, CPU)),
        ("draw_outcomes", (chances,), ()),
        ("draw_categories", (chances.copy(), 1, False), ()),
        ("draw_categories", (chances.copy(), 9, True), ()),
    ]:
        seed = int(rng.integers(1000))
        compiled, plain = Stream(seed), Stream(seed)

        got = OPS[name].kernel.on_arrays(*before, compiled, *after)
        with on_numpy():
            want = OPS[name].body(np, *before, plain, *after)

        assert got.dtype == want.dtype
        assert_agree(got * 1.0, want * 1.0, 8)
        assert_same_state(compiled, plain)


@pytest.mark.parametrize("wrong", [-0.5, np.nan, np.inf])
def test_a_refused_draw_takes_nothing_from_the_stream(wrong):
    before, chances = gg.get_rng_state(), gg.tensor([[0.5, 0.5], [0.5, wrong]])

    with pytest.raises(RuntimeError, match="p_in >= 0"):
        gg.bernoulli(chances)
    with pytest.raises(RuntimeError, match="probability tensor contains"):
        gg.multinomial(chances, 1)

    assert gg.equal(gg.get_rng_state(), before)


def test_the_state_array_alone_decides_the_next_draws():
    stream, other = Stream(7), Stream(8)
    stream.normal(3, np.dtype(float), 0.0, 1.0)

    other.state[:] = stream.state

    assert other.save() == stream.save()
    assert other.seed == 7


@pytest.mark.parametrize("size", [100, LARGE])
def test_threads_never_share_or_lose_a_word(size):
    stream = Stream(0)

    def draw(turn):
        """On odd turns in Python, and on even ones by a kernel."""
        return (stream.wide_words(size) % 2**53) * 2.0**-53 if turn % 2 else stream.uniform(size)

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        pieces = list(pool.map(draw, range(32)))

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
