import copy
import os
import pickle

import pytest

import glassgrad as gg


def test_a_seed_gives_pytorchs_first_numbers():
    gg.manual_seed(1)

    assert gg.rand(2).tolist() == [0.7576315999031067, 0.2793108820915222]
    assert gg.initial_seed() == 1


def test_a_generator_leaves_the_default_stream_alone():
    before = gg.get_rng_state()

    gg.randn(40, generator=gg.Generator().manual_seed(3))

    assert gg.equal(gg.get_rng_state(), before)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, gg.Generator.clone_state, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_of_a_generator_goes_on_alike_with_its_spare_normal(duplicate):
    original = gg.Generator().manual_seed(3)
    gg.randn(1, generator=original)

    twin = duplicate(original)

    assert gg.equal(gg.randn(4, generator=twin), gg.randn(4, generator=original))


def test_fork_rng_puts_the_state_back_even_after_an_error():
    before = gg.get_rng_state()

    with pytest.raises(KeyError), gg.random.fork_rng():
        gg.rand(3)
        raise KeyError

    assert gg.equal(gg.get_rng_state(), before)


def test_seed_returns_a_seed_that_repeats_the_draws():
    seed, first = gg.seed(), gg.rand(4)
    gg.manual_seed(seed)

    assert gg.equal(gg.rand(4), first)


@pytest.mark.parametrize("position", [8, 12, 16])
def test_a_damaged_state_is_refused(position):
    state = gg.Generator().get_state()
    state[position : position + 4] = 0 if position < 16 else 255

    with pytest.raises(RuntimeError, match="Invalid mt19937 state"):
        gg.Generator().set_state(state)


@pytest.mark.parametrize("dtype", [gg.float16, gg.bfloat16], ids=str)
def test_rounding_to_half_precision_never_reaches_one(dtype):
    assert gg.rand(20_000, dtype=dtype, generator=gg.Generator()).max() < 1


def test_multinomial_never_picks_a_zero_weight():
    weights = gg.tensor([0.0, 1.0, 0.0, 3.0, 0.0])

    picks = gg.multinomial(weights, 4000, replacement=True, generator=gg.Generator())

    assert set(picks.tolist()) == {1, 3}
    assert (picks == 3).float().mean().item() == pytest.approx(0.75, abs=0.03)


def test_a_fill_of_a_view_cuts_the_gradient_there_only():
    x = gg.ones(4, requires_grad=True)
    y = x * 2

    y[1:3].normal_()
    y.sum().backward()

    assert x.grad.tolist() == [2, 0, 0, 2]


def test_out_supplies_the_dtype():
    out = gg.empty(3, dtype=gg.float64)

    assert gg.rand(3, out=out, generator=gg.Generator()) is out
    assert gg.equal(out, gg.rand(3, dtype=gg.float64, generator=gg.Generator()))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_goes_on_with_the_stream():
    gg.manual_seed(5)
    expected = gg.rand(3, generator=gg.default_generator.clone_state())

    if not (child := os.fork()):
        os._exit(not gg.equal(gg.rand(3), expected))

    assert os.waitpid(child, 0)[1] == 0
