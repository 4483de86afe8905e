"""Random programs of views, writes, hooks, Functions and checkpoints, against an oracle.

For a long run, set GLASSGRAD_PROGRAMS to the number of programs. A program is its seed, so
GLASSGRAD_FIRST_PROGRAM starts at one that has failed.
"""

import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from support.random_programs import LARGE, SMALL, RandomProgram
from support.random_steps import STEPS

import glassgrad as gg

pytestmark = pytest.mark.filterwarnings("error")

FIRST = int(os.environ.get("GLASSGRAD_FIRST_PROGRAM", 0))
COUNT = int(os.environ.get("GLASSGRAD_PROGRAMS", 400))
ONE_LARGE_IN = 500  # each takes as long as twenty small ones


def test_seeded_programs():
    failures = {}
    for seed in range(FIRST, FIRST + COUNT):
        turn, rest = divmod(seed, ONE_LARGE_IN)
        try:
            RandomProgram(seed, SMALL if rest else LARGE[turn % len(LARGE)]).run(STEPS)
        except Exception as error:
            if COUNT == 1:
                raise
            failures[seed] = repr(error)[:200]
    assert not failures


@pytest.mark.parametrize("dtype", [gg.float32, gg.float64, gg.bfloat16, gg.complex64])
@pytest.mark.parametrize("shape", LARGE)
def test_programs_on_large_tensors(shape, dtype):
    RandomProgram(shape[0] + dtype.itemsize, shape, dtype).run(STEPS)


class Program(RuleBasedStateMachine):
    """The same steps in an order that Hypothesis picks, so that it can shorten a failure."""

    program = None

    @initialize(seed=st.integers(0, 2**32))
    def start(self, seed):
        self.program = RandomProgram(seed, dtype=gg.float64 if seed % 2 else gg.complex128)

    @rule(step=st.sampled_from(STEPS))
    def take(self, step):
        step(self.program)

    def teardown(self):
        if self.program is not None:
            self.program.check()


TestProgram = Program.TestCase
TestProgram.settings = settings(
    max_examples=40,
    stateful_step_count=20,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
