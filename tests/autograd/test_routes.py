"""When functions start to look for overrides and sparse operands. Each case needs a new process."""

from pathlib import Path

import pytest
from support.guarded import needs_compiler
from support.programs import ROOT, python

pytestmark = pytest.mark.beyond

SUBCLASS = "class Sub(gg.Tensor): pass"
SPARSE = "sparse = gg.eye(2).to_sparse()"
ECHO = """
class Echo:
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return func
x = gg.ones(2)
"""


def run(*lines):
    program = "\n".join(["import inspect, sys, glassgrad as gg", *lines])
    python("-c", program, check=True)


def test_overrides_work_and_leave_the_warnings_as_they_were():
    files = Path(__file__).with_name("overriding_cases.py"), "tests/ops/test_lost_writes.py"
    python("-m", "pytest", "-q", "-p", "no:cacheprovider", *files, cwd=ROOT, check=True)


def test_program_without_overrides_keeps_its_code():
    run(
        "code = gg.mm.__code__",
        "class Mine(gg.nn.Parameter): pass",
        "gg.nn.LazyLinear(2)(Mine(gg.ones(2))).sum().backward()",
        "assert 'glassgrad.overrides' not in sys.modules",
        "from glassgrad.overrides import TorchFunctionMode",
        "assert gg.mm.__code__ is code",
    )


@pytest.mark.parametrize("steps", [(SUBCLASS, SPARSE), (SPARSE, SUBCLASS)])
def test_overrides_and_sparse_tensors_start_in_either_order(steps):
    run(
        "mm, signature = gg.mm, inspect.signature(gg.mm)",
        *steps,
        "product = mm(sparse, gg.ones(2, 1).as_subclass(Sub))",
        "assert type(product) is Sub and product.tolist() == [[1], [1]]",
        "assert mm is gg.mm and inspect.signature(mm) == signature",
        "assert gg.linalg.vector_norm(product, axis=1).tolist() == [1, 1]",
    )


@pytest.mark.parametrize(
    "claim",
    [
        "gg.mean(Echo()) is gg.mean",
        "gg.cat([x, Echo()]) is gg.cat",
        "gg.linalg.solve(Echo(), x) is gg.linalg.solve",
        "gg.exp(Echo()) is gg.exp",
        "x + Echo() is gg.Tensor.add",
        "x @ Echo() is gg.Tensor.matmul",
    ],
)
def test_object_that_is_no_tensor_is_noticed_at_its_first_call(claim):
    run(ECHO, f"assert {claim}")


@needs_compiler
def test_a_subclass_elsewhere_does_not_delay_a_capture():
    run(
        SUBCLASS,
        "compiled, w = gg.compile(lambda w: w[:2].tanh()), gg.ones(3, requires_grad=True)",
        "for _ in range(3): compiled(w)",
        "assert '1 replayed' in str(gg.debug.explain(compiled))",
    )


@pytest.mark.parametrize("switch", ["DisableTorchFunctionSubclass", "DisableTorchFunction"])
def test_calls_with_overrides_switched_off_are_not_replayed_once_they_are_on(switch):
    run(
        "class Swapping(gg.Tensor):",
        "    @classmethod",
        "    def __torch_function__(cls, func, types, args=(), kwargs=None):",
        "        func = gg.cos if func is gg.sin else func",
        "        return super().__torch_function__(func, types, args, kwargs)",
        "compiled, x = gg.compile(lambda x: gg.sin(x)), gg.zeros(1).as_subclass(Swapping)",
        f"with gg._C.{switch}():",
        "    assert [compiled(x).item() for _ in range(4)] == [0] * 4",
        "assert compiled(x).item() == 1",
    )
