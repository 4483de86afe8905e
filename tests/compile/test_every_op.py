"""Each op of the table, and its backward, gives in a replay what it gives eagerly."""

import numpy as np
import pytest
from support.guarded import needs_compiler
from support.table import ALL_OPS, as_tensors, cases
from support.twins import causes, compare

import glassgrad as gg

pytestmark = needs_compiler


def first_case(op):
    return next(cases(op, np.float64 if "f" in op.accepts else np.int64), None)


# Only a backward that follows a write calls `recall`, which the random tapes have.
@pytest.mark.parametrize(
    "op", [op for op in ALL_OPS if first_case(op) and op.name != "recall"], ids=lambda op: op.name
)
def test_an_op_and_its_gradients(op):
    function, written = op.function, op.written

    def step(args, leaves):
        found = function(*args)
        found = found if type(found) is tuple else (found,)
        tracked = [each for each in found if each is not None and each.requires_grad]
        seeds = [each.detach() * 0.5 for each in tracked]
        grads = gg.autograd.grad(tracked, leaves, seeds, allow_unused=True) if tracked else ()
        return [each if each is None else each.detach() for each in found], grads

    def program(compile):
        compiled, case = compile(step), first_case(op)
        for call in range(4):
            args, leaves = as_tensors(op, case, requires_grad=not written)
            for leaf in leaves:
                leaf.data *= 1 + call / 1024
            yield compiled(args, leaves), [arg for arg in args if isinstance(arg, gg.Tensor)]

    compiled = compare(program)
    assert compiled.hits, causes(compiled)
