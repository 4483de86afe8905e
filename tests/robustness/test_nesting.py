"""Past their limits, `compile` runs eagerly and `vmap` raises, both in little time and memory."""

import sys

import pytest
from support.guarded import needs_compiler
from support.programs import python

PROGRAM = """
import resource, sys
import glassgrad as gg, numpy as np

def nest(depth, value, kind=list):
    for _ in range(depth):
        value = kind([value])
    return value

def replays(function, *args):
    compiled, expected = gg.compile(function), function(*args)
    for _ in range(3):
        found = compiled(*args)
        assert gg.allclose(found, expected) if gg.is_tensor(found) else len(found) == len(expected)
    return compiled._compiled.hits > 0

def mapped(depth):
    function = gg.neg
    for _ in range(depth):
        function = gg.vmap(function)
    return function(gg.ones([1] * min(depth, 64))).item()

def transposed(dimensions):
    x = gg.rand([2] * dimensions)
    return replays(lambda x: x + x.permute(*range(dimensions)[::-1]), x)

x, loop, items, array = gg.ones(2, requires_grad=True), [], [1] * 4097, np.ones(32769)
loop += [loop] * 10
replays(lambda x: x * 2, x)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for call in sys.argv[1:]:
    try:
        print(eval(call))
    except (RuntimeError, MemoryError, ValueError, IndexError) as error:
        print(type(error).__name__)
"""
ANSWERS = {
    "transposed(16)": "True",
    "transposed(17)": "False",
    "replays(lambda x, _: x * 2, x, nest(5000, 1))": "True",
    "replays(lambda x, _: x * 2, x, loop)": "True",
    "replays(lambda x: nest(30, x * 2), x)": "True",
    "replays(lambda x: nest(5000, x * 2), x)": "False",
    "replays(lambda x: nest(5000, x.sum().item()), x)": "False",
    "replays(lambda x: nest(5000, x.sum().item(), tuple), x)": "False",
    "replays(lambda x: x * items[0], x)": "False",
    "replays(lambda x: x * float(array[0]), x)": "False",
    "mapped(64)": "-1.0",
    "mapped(65)": "ValueError",
    "mapped(2000)": "ValueError",
    "gg.vmap(gg.neg)(gg.ones(1).expand(2**40))": "MemoryError",
    "gg.vmap(gg.neg)(nest(5000, x))": "RecursionError",
}


@needs_compiler
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_input_at_and_past_each_limit():
    printed = python("-c", PROGRAM, *ANSWERS, check=True).stdout
    assert dict(zip(ANSWERS, printed.split())) == ANSWERS
